"""The names by which a query knows a file's tables."""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from longrein.core.words import say
from longrein.formats.sheets.grid import listed
from longrein.kits.tables.tables import Table
from longrein.machine.text import folded

GRID = "_grid"  # after a table's name, it gives the raw cells of its sheet
_MOST_TITLE_CHARS = 40


def as_name(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_") or "data"


def named(stem: str, tables: Sequence[Table]) -> list[Table]:
    """The tables, named STEM, then by sheet if the file has several, then by title if the sheet has several."""
    on_sheet, taken, result = Counter(table.inner for table in tables), set[str](), []
    for number, table in enumerate(tables, 1):
        name = sheet_name(stem, table, tables)
        if on_sheet[table.inner] > 1:
            name += "_" + as_name((table.title or table.columns[0].name)[:_MOST_TITLE_CHARS])
        if folded(name) in taken:
            name += f"_{number}"
        taken.add(folded(name))
        result.append(replace(table, name=name))
    return result


def sheet_name(stem: str, table: Table, tables: Sequence[Table]) -> str:
    return stem if all(each.inner == table.inner for each in tables) else f"{stem}_{as_name(table.inner)}"


def main_of(choices: Sequence[Table], all_tables: Sequence[Table]) -> Table:
    """What the name of a file or a sheet stands for: its first table, unless that is a mere box above a larger one."""
    largest = max(choices, key=_cells)
    table = largest if _cells(largest) > 5 * _cells(choices[0]) and (choices[0].rows or 0) < 10 else choices[0]
    if others := [each.name for each in all_tables if each is not table]:
        return replace(table, notes=(say("only-one-table", table.name, listed(others, 20)), *table.notes))
    return table


def _cells(table: Table) -> int:
    return (table.rows or 0) * len(table.columns)
