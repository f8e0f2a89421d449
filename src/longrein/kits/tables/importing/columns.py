"""Chooses a column's type from some of its values, and writes the SQL that reads all of them."""

import re
from collections.abc import Collection

from msgspec import Struct

from longrein.formats.sheets.grid import Marks
from longrein.kits.tables.importing import formats
from longrein.kits.tables.importing.dates import date_format, is_date
from longrein.kits.tables.importing.formats import MISSING, TEXT, Format, all_match, narrowed, unwrapped
from longrein.kits.tables.importing.numbers import dotted_code_format, is_number, number_format
from longrein.kits.tables.tables import literal

_BOOLEAN = "true|false|True|False|TRUE|FALSE"
_NEEDS_UNWRAPPING = f"^[{formats.SPACES}]|[{formats.SPACES}]$|^=\"|^'[0-9]|^`"


class Reading(Struct, frozen=True):
    format: Format
    cleaned: str  # SQL: the cell, trimmed, and NULL where it is missing
    notes: tuple[str, ...] = ()
    words: str = ""  # SQL: what stands in a cell that counts as empty

    @property
    def value(self) -> str:
        return self.format.conversion.replace("{}", self.cleaned)

    @property
    def fits(self) -> str:
        return f"regexp_full_match({self.cleaned}, {literal(self.format.pattern)})"

    @property
    def checked_value(self) -> str:
        if not self.format.pattern:
            return self.value
        return f"CASE WHEN NOT {self.fits} THEN error('a value does not fit') ELSE {self.value} END"

    @property
    def is_misfit(self) -> str:
        return f"{self.cleaned} IS NOT NULL AND (NOT {self.fits} OR TRY({self.value}) IS NULL)"


def reading_of(name: str, cell: str, seen: Collection[str], marks: Marks) -> Reading:
    written = sorted({narrowed(value) for value in seen} - {""})
    missing, values = [each for each in written if each in MISSING], [each for each in written if each not in MISSING]
    if not values:  # any real value will be a misfit, and then decide
        only_missing = "|".join(map(re.escape, MISSING))
        return Reading(Format("VARCHAR", only_missing), _text(cell))
    found = (
        date_format(name, values)
        or dotted_code_format(name, values)
        or number_format(name, values, marks)
        or (Format("BOOLEAN", _BOOLEAN, "CAST({} AS BOOLEAN)") if all_match(_BOOLEAN, values) else None)
    )
    if found is None:
        return text_reading(cell, values)
    if not found.pattern:
        return Reading(TEXT, _text(cell), (found.note,))
    cleaned = cell if all(narrowed(value) == value for value in seen) else formats.narrowed_in_sql(cell)
    if missing or cleaned != cell:
        cleaned = f"CASE WHEN {cleaned} NOT IN ({', '.join(map(literal, ['', *missing]))}) THEN {cleaned} END"
    notes = (found.note, f"{', '.join(missing)} counts as empty" if missing else "")
    words = f"CASE WHEN {cleaned} IS NULL THEN {_text(cell)} END" if missing else ""
    return Reading(found, cleaned, tuple(filter(None, notes)), words)


def text_reading(cell: str, values: list[str]) -> Reading:
    """Read the column as text, with a note of why if most of it looks like numbers or dates."""
    for kind, looks_like in (("number", is_number), ("date", is_date)):
        others = [value for value in values[:2000] if not looks_like(value)]
        if others and 2 * len(others) < len(values[:2000]):
            return Reading(TEXT, _text(cell), (f"left as text, since {others[0][:40]!r} is no {kind}",))
    amounts = values and all(map(is_number, values)) and not all(unwrapped(value).isdigit() for value in values)
    if amounts and any(not value[:1].isdigit() or "," in value for value in values):
        return Reading(TEXT, _text(cell), ("left as text, since its numbers are not all written alike",))
    return Reading(TEXT, _text(cell))


def _text(cell: str) -> str:
    is_wrapped = f"regexp_matches({cell}, {literal(_NEEDS_UNWRAPPING)})"
    return f"CASE WHEN {is_wrapped} THEN nullif({formats.unwrapped_in_sql(cell)}, '') ELSE {cell} END"
