"""Guesses from names which columns point to another table, since a spreadsheet or a CSV file cannot declare that."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from longrein.kits.tables.tables import Column, Table
from longrein.machine.text import folded

_ID = "(id|no|code|key|编号|编码|代码|号)"


def with_guessed_links(tables: Sequence[Table]) -> list[Table]:
    keys = {_singular(table.name): (table, key) for table in tables if (key := _key_of(table))}

    def linked(column: Column, owner: Table) -> Column:
        table, key = keys.get(re.sub(f"{_ID}$", "", _letters(column.name)), (owner, column))
        if column.refers_to or table is owner or key.is_text != column.is_text:
            return column
        if key.is_text and not re.search(f"{_ID}$", _letters(column.name)) and column.name != key.name:
            return column  # it may hold names, and not codes
        return replace(column, refers_to=f"{table.name}.{key.name}", is_guessed=True)

    return [replace(table, columns=tuple(linked(column, table) for column in table.columns)) for table in tables]


def _key_of(table: Table) -> Column | None:
    declared = [column for column in table.columns if column.is_key]
    if declared:
        return declared[0] if len(declared) == 1 else None
    pattern = f"({re.escape(_singular(table.name))})?{_ID}"
    return next((column for column in table.columns if re.fullmatch(pattern, _letters(column.name))), None)


def _singular(name: str) -> str:
    return re.sub("(?<=ss)es$|(?<!s)s$|(?<=..)表$", "", re.sub("ies$", "y", _letters(name)))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", folded(name))
