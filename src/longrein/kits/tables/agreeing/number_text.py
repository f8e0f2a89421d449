"""How the texts in one column are written, and the SQL that reads them as the importer reads a file's numbers."""

import re

from sqlglot import exp

from longrein.core.words import say
from longrein.kits.tables.engines.query import STRICT_NUMBER
from longrein.kits.tables.importing.formats import MISSING, narrowed
from longrein.kits.tables.importing.numbers import SHIFTS, is_number, number_format
from longrein.kits.tables.tables import Ask, Column, Engine, Table, quoted

_MOST_SHAPES = 2000


class Shapes:
    """A column's texts with 1 for each digit, but for a leading zero, which marks a code. They are far fewer."""

    def __init__(self, table: Table, column: Column, engine: Engine, ask: Ask) -> None:
        name = shape = quoted(column.name)
        for digit in "023456789":
            shape = f"replace({shape}, '{digit}', '1')"
        padded = ", ".join(f"'0{digit}'" for digit in range(10))
        zero = f"CASE WHEN substr({name}, 1, 2) IN ({padded}) THEN '0' ELSE '' END"
        is_text = f"typeof({name}) = 'text'" if engine == "sqlite" else f"{name} IS NOT NULL"
        self.all = ask(table, f"SELECT DISTINCT {zero} || {shape} FROM {{}} WHERE {is_text} LIMIT {_MOST_SHAPES}")
        self._engine, self._missing = engine, [each for each in self.all if narrowed(each) in ("", *MISSING)]
        self._numbers = [each for each in self.all if is_number(narrowed(each))]
        self.has_words = len(self._missing) + len(self._numbers) < len(self.all)
        values = list(map(narrowed, self._numbers))
        is_readable = (values or not column.is_text) and not any(each.endswith("-") for each in values)
        self.format = number_format(column.name, values or ["1"], "unknown") if is_readable else None

    @property
    def are_amounts(self) -> bool:
        return 2 * len(self._numbers) > len(self.all) and not self.sort_as_text

    @property
    def sort_as_text(self) -> bool:
        """Whether the values sort rightly as text, as codes do, and numbers of one width, which may be dates."""
        is_one_width = len(self.all) == 1 and bool(re.fullmatch(r"[1.]+", self.all[0]))
        return is_one_width or any(each.startswith("0") for each in self._numbers)

    @property
    def has_units(self) -> bool:
        return any(unit in each for unit in SHIFTS for each in map(narrowed, self._numbers))

    @property
    def note(self) -> str:
        shown = ", ".join(filter(None, map(narrowed, self._missing)))
        return "; ".join(filter(None, [self.format.note if self.format else "", shown and f"{shown} counts as empty"]))

    def number(self, text: exp.Expr) -> exp.Expr:
        """The expression that reads the text as a number, and fails on one that is none."""
        assert self.format
        point = "," if say("column.decimal-commas") in self.format.note else "."
        meanings = {point: ".", "(": "-", "-": "-"} | {unit: f"e{shift}" for unit, shift in SHIFTS.items()}
        signs = {sign: narrowed(sign) for sign in sorted(set("".join(self._numbers)) - set("01"))}
        changes = {sign: plain if plain.isdigit() else meanings.get(plain, "") for sign, plain in signs.items()}
        cleaned = text.copy()
        # A comma that becomes a point, and a unit that becomes an exponent, come after the signs that are dropped.
        for sign, meaning in sorted(changes.items(), key=lambda change: len(change[1])):
            if sign != meaning:
                cleaned = exp.Anonymous(
                    this="replace", expressions=[cleaned, *map(exp.Literal.string, (sign, meaning))]
                )
        cases = exp.case()
        if self._engine == "sqlite":
            cases = cases.when(exp.Anonymous(this="typeof", expressions=[text.copy()]).neq("text"), text.copy())
        if self._missing:
            cases = cases.when(exp.paren(text).isin(*self._missing), exp.null())
        return cases.else_(self._converted(cleaned)) if cases.args.get("ifs") else self._converted(cleaned)

    def _converted(self, digits: exp.Expr) -> exp.Expr:
        if self._engine != "sqlite":
            return exp.cast(digits, self.format.type if self.format and self._engine == "duckdb" else "decimal")
        is_checked = not self.has_words and len(self.all) < _MOST_SHAPES  # a check in Python takes five times as long
        return exp.paren(exp.Add(this=digits, expression=exp.Literal.number(0))) if is_checked else strictly(digits)


def strictly(text: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=STRICT_NUMBER, expressions=[text.copy()])
