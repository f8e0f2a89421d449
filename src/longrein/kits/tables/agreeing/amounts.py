"""Reads amounts that a database keeps as text as the importer reads them in a file, where a query works with them.

Left alone, SQLite takes "1,200.50" for 1, and every engine puts "900" above "1000".
"""

import re
from functools import cache
from typing import Literal

from sqlglot import exp

from longrein.kits.tables.agreeing.origins import Origins
from longrein.kits.tables.engines.query import STRICT_NUMBER
from longrein.kits.tables.importing.formats import MISSING, narrowed
from longrein.kits.tables.importing.numbers import SHIFTS, is_number, number_format
from longrein.kits.tables.tables import Ask, Column, Engine, Table, quoted

Use = Literal["sum", "order", ""]

_PASSES_IT_ON = (exp.Paren, exp.Coalesce, exp.Nullif, exp.Distinct, exp.Trim)
_ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Round, exp.Abs, exp.Median)
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_MOST_SHAPES = 2000


def read_amounts(tree: exp.Expression, origins: Origins, engine: Engine, ask: Ask) -> list[str]:
    shapes_of, notes = cache(lambda table, column: _shapes(table, column, engine, ask)), []
    for node, (table, column) in origins:
        use = _use_of(node)
        if not (use and node.root() is tree and _may_hold_amounts(column, engine, use)):
            continue
        shapes = shapes_of(table, column)
        words = [each for each in shapes if narrowed(each) not in ("", *MISSING) and not is_number(narrowed(each))]
        if not shapes or (use == "order" and (words or _is_one_width(shapes))):
            if words and 2 * len(words) < len(shapes) and any(re.search("1[.,]1", each) for each in shapes):
                notes.append(f"{column.name} holds text that is not all numbers, so it is compared as text.")
        elif number := _number(node, column, [each for each in shapes if each not in words], engine):
            _unquote_bounds(node)
            node.replace(number[0])
            notes.append(f"{column.name} holds text, which is read as numbers{number[1] and ': '}{number[1]}.")
        elif use == "sum" and engine == "sqlite":
            node.replace(_strict(node.copy()))
    for cast in list(tree.find_all(exp.Cast)) if engine == "sqlite" else ():
        if _is_to_a_number(cast) and isinstance(cast.this, exp.Replace | exp.Trim | exp.Substring):
            cast.set("this", _strict(cast.this))
    return notes


def _use_of(column: exp.Column) -> Use:
    node: exp.Expr = column
    while node.parent and (isinstance(node.parent, _PASSES_IT_ON) or node.arg_key in ("true", "false", "default")):
        node = (
            node.parent.parent if isinstance(node.parent.parent, exp.Case) and node.arg_key == "true" else node.parent
        )
    user = node.parent
    if (
        isinstance(user, _ARITHMETIC)
        or _is_to_a_number(user)
        or (isinstance(user, exp.Anonymous) and user.name.lower() == "total")
    ):
        return "sum"
    if isinstance(user, (*_COMPARISONS, exp.EQ, exp.NEQ, exp.In)):
        others = [each.unnest() for each in user.iter_expressions() if each is not node]
        if any(each.is_number or each.find(*_ARITHMETIC, exp.Count) for each in others):
            return "sum" if isinstance(user, _COMPARISONS) else "order"
        is_worded = any(each.is_string and not is_number(each.name) for each in others)
        return "order" if not is_worded and (isinstance(user, _COMPARISONS) or user.find(exp.Max, exp.Min)) else ""
    return "order" if isinstance(user, exp.Ordered | exp.Max | exp.Min) else ""


def _may_hold_amounts(column: Column, engine: Engine, use: Use) -> bool:
    """In SQLite, any column may hold text."""
    if not column.is_text:
        return engine == "sqlite" and not column.is_key and not (column.is_a_time and use == "order")
    values = [each for each in map(narrowed, column.examples) if each not in ("", *MISSING)]
    return not values or any(map(is_number, values)) or (use == "sum" and engine == "sqlite")


def _shapes(table: Table, column: Column, engine: Engine, ask: Ask) -> list[str]:
    """The column's texts with 1 for each digit, but for a leading zero, which marks a code. They are far fewer."""
    name = shape = quoted(column.name)
    for digit in "023456789":
        shape = f"replace({shape}, '{digit}', '1')"
    zero = f"CASE WHEN substr({name}, 1, 1) = '0' AND substr({name}, 2, 1) BETWEEN '0' AND '9' THEN '0' ELSE '' END"
    is_text = f"typeof({name}) = 'text'" if engine == "sqlite" else f"{name} IS NOT NULL"
    return ask(table, f"SELECT DISTINCT {zero} || {shape} FROM {{}} WHERE {is_text} LIMIT {_MOST_SHAPES}")


def _is_one_width(shapes: list[str]) -> bool:
    """Then text is in the order of its numbers already, and may be a date or a code."""
    return len(shapes) == 1 and bool(re.fullmatch(r"[1.]+", shapes[0]))


def _number(node: exp.Column, column: Column, shapes: list[str], engine: Engine) -> tuple[exp.Expr, str] | None:
    """The cell as a number, with a note on how it is read; or None unless the numbers are all written alike."""
    missing = [each for each in shapes if narrowed(each) in ("", *MISSING)]
    written = [each for each in shapes if each not in missing]
    values = list(map(narrowed, written))
    found = number_format(column.name, values or ["1"], "unknown")
    if not found or any(each.endswith("-") for each in values) or (column.is_text and not values):
        return None
    point, text = "," if "decimal commas" in found.note else ".", node.copy()
    meanings = {point: ".", "(": "-", "-": "-"} | {unit: f"e{shift}" for unit, shift in SHIFTS.items()}
    # A comma that becomes a point, and a unit that becomes an exponent, must come after the signs that are dropped.
    signs = {sign: narrowed(sign) for sign in sorted(set("".join(written)) - set("01"))}
    changes = {sign: plain if plain.isdigit() else meanings.get(plain, "") for sign, plain in signs.items()}
    cleaned: exp.Expr = text
    for sign, meaning in sorted(changes.items(), key=lambda change: len(change[1])):
        if sign != meaning:
            cleaned = exp.func("replace", cleaned, exp.Literal.string(sign), exp.Literal.string(meaning))
    number = (
        _strict(cleaned) if engine == "sqlite" else exp.cast(cleaned, found.type if engine == "duckdb" else "decimal")
    )
    cases = exp.case()
    if engine == "sqlite":
        cases = cases.when(exp.Anonymous(this="typeof", expressions=[text.copy()]).neq("text"), text)
    if missing:
        cases = cases.when(text.isin(*missing), exp.null())
    shown = [each for each in map(narrowed, missing) if each]
    notes = [found.note, f"{', '.join(shown)} counts as empty" * bool(shown)]
    return cases.else_(number) if cases.args.get("ifs") else number, "; ".join(filter(None, notes))


def _unquote_bounds(node: exp.Expr) -> None:
    """SQLite puts any text above any number."""
    for bound in list(node.parent.iter_expressions()) if isinstance(node.parent, _COMPARISONS) else ():
        if bound.is_string and re.fullmatch(r"-?[\d,]+(\.\d+)?", bound.name):
            bound.replace(exp.Literal.number(bound.name.replace(",", "")))


def _strict(text: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=STRICT_NUMBER, expressions=[text])


def _is_to_a_number(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES)
