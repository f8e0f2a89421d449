"""Finds the rows of a table that a request names, and those around them. It runs in the worker process."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of
from longrein.formats.sheets import grids_in
from longrein.formats.sheets.grid import Row, cell_at
from longrein.kits.tables.importing.blocks import Block, blocks_of
from longrein.kits.tables.importing.body import bodies_of
from longrein.kits.tables.importing.cells import filled, is_value
from longrein.kits.tables.importing.header import HEAD_ROWS, find_header
from longrein.kits.tables.importing.sources import grids_of
from longrein.kits.tables.importing.totals import names_a_total
from longrein.machine.terms import telling_terms

_MOST_ROWS = 20_000  # of a file; a longer one is left to SQL
_MOST_GROUPS = 4
_MOST_MEANT = 16
_MOST_ROWS_SHOWN = 12
_CELL_TOKENS = 120
_NAMED_SHARE = 0.5  # of a cell's terms that the request must have: a surname is enough


class Group(Struct):
    """The rows that have one thing that a request names, by their numbers on the sheet."""

    name: str
    rows: list[int]
    before: int = 0  # the row above the first, if there is one
    after: int = 0


class NamedRows(Struct):
    sheet: str
    size: int  # of the whole table, in rows
    ends: tuple[int, int]  # its first row and its last
    has_headings: bool
    groups: list[Group]
    meant: list[int]  # none if they are too many to read
    texts: dict[int, str]  # of those, of each group's ends and neighbours, and of the table's ends
    grid: str = ""  # the name by which a query gets the sheet's cells


class _Table(Struct, frozen=True):
    sheet: str
    names: Row  # empty where the cells are not plainly under their headings
    rows: dict[int, Row]  # by their numbers on the sheet


def rows_named(path: str, request: str) -> NamedRows | None:
    """The rows that the request names, in the file's table of which it names most."""
    asked, tables = telling_terms(request), list(_tables_in(Path(path)))
    if not tables or sum(len(table.rows) for table in tables) > _MOST_ROWS:
        return None
    found = [(_groups(table, asked), table) for table in tables]
    groups, table = max(found, key=lambda each: (len(each[0]), len(each[1].rows)))
    numbers, meant = list(table.rows), _meant(groups)
    if len(numbers) > 1 and numbers[-1] not in meant and names_a_total(filled(table.rows[numbers[-1]])[0]):
        numbers.pop()  # nobody who asks for the last row means that one
    wanted = {numbers[0], numbers[-1], *meant}
    for group in groups:
        before = [number for number in numbers if number < group.rows[0]]
        after = [number for number in numbers if number > group.rows[-1]]
        group.before, group.after = before[-1] if before else 0, after[0] if after else 0
        wanted |= {group.rows[0], group.rows[-1], *before[-1:], *after[:1]}
    texts = {number: _text(table.names, table.rows[number]) for number in sorted(wanted)}
    return NamedRows(table.sheet, len(numbers), (numbers[0], numbers[-1]), bool(table.names), groups, meant, texts)


def _tables_in(path: Path) -> Iterator[_Table]:
    for grid in grids_of(path, is_strict=False):
        for block in blocks_of(grid):
            if (table := _table_of(grid.name, block, is_text_file=kind_of(path) == "csv")).rows:
                yield table


def _table_of(sheet: str, block: Block, is_text_file: bool) -> _Table:
    """The block as a table, with headings only if its cells plainly stand under them."""
    # A sheet of words alone may be a form, whose first row is no header but a label and its value.
    header = find_header(block.rows[:HEAD_ROWS], block.merges)
    rows = {block.top + at + 1: row for at, row in enumerate(block.rows) if at >= header.body and filled(row)}
    sample = list(rows.values())[:HEAD_ROWS]
    values = Counter(column for row in sample for column, cell in enumerate(row) if is_value(cell.strip()))
    has_column_of_values = any(2 * count > len(sample) for count in values.values())
    return _Table(sheet, header.cells if is_text_file or has_column_of_values else [], rows)


def _groups(table: _Table, asked: set[str]) -> list[Group]:
    """For each thing that the request names, the rows that have it; the rarest first."""
    headings = telling_terms(" ".join(table.names))
    holders: dict[str, list[int]] = {}
    for number, row in table.rows.items():
        for cell in dict.fromkeys(filled(row)):
            holders.setdefault(cell, []).append(number)
    # By the terms that they share with the request: how much of each cell those are.
    shares: dict[frozenset[str], dict[str, float]] = {}
    for cell in holders:
        own = telling_terms(cell[:200])
        if (shared := own & asked) - headings and len(shared) >= len(own) * (1 if is_value(cell) else _NAMED_SHARE):
            shares.setdefault(frozenset(shared), {})[cell] = len(shared) / len(own)
    groups = []
    for terms, cells in shares.items():
        if not any(terms < other for other in shares):  # as York is a part of New York
            fullest = max(cells.values())
            best = [cell for cell, share in cells.items() if share == fullest]
            rows = sorted({number for cell in best for number in holders[cell]})
            groups.append(Group(" ".join(best[0].split()), rows))
    telling = [group for group in groups if len(group.rows) < len(table.rows)]
    return sorted(telling, key=lambda group: len(group.rows))[:_MOST_GROUPS]


def _meant(groups: list[Group]) -> list[int]:
    """Every row that is named; or, where those are too many, the rows that have the most of what is named."""
    counts = Counter(number for group in groups for number in group.rows)
    most = max(counts.values(), default=0)
    rows = [number for number, count in counts.items() if count == most or len(counts) <= _MOST_MEANT]
    return sorted(rows) if len(rows) <= _MOST_MEANT else []


def _text(names: Row, row: Row) -> str:
    """Each cell beside its heading, since a small model loses count of columns."""
    parts = []
    for column, cell in enumerate(row):
        name, value = " ".join(cell_at(names, column).split()), clip(" ".join(cell.split()), _CELL_TOKENS)
        if value:
            parts.append(f"{name}: {value}" if name else value)
    return " | ".join(parts)


def rows_like(path: str, request: str) -> dict[str, Any]:
    """Of the table that is most like the request: its names, and the rows that are, by their numbers."""
    asked, best, best_score = telling_terms(request), dict[str, Any](), -1.0
    for grid in grids_in(Path(path)):
        for body in bodies_of(grid):
            top, left, bottom, right = body.area
            columns = [column for column in range(left, right + 1) if cell_at(body.names, column - left)]
            rows = {
                index + 1: [cell_at(grid.rows[index], each) for each in columns] for index in range(top, bottom + 1)
            }
            terms = {number: asked & telling_terms(" ".join(row)) for number, row in rows.items() if any(row)}
            counts = Counter(term for each in terms.values() for term in each)
            scores = {number: sum(1 / counts[term] for term in each) for number, each in terms.items()}
            about = telling_terms(" ".join([grid.name, body.title, *body.names]))
            if columns and (score := len(asked & about) + len(counts)) > best_score:
                likeliest = sorted(scores, key=lambda number: (-scores[number], -number))[:_MOST_ROWS_SHOWN]
                best_score = score
                best = {
                    "sheet": grid.name,
                    "names": [" ".join(body.names[column - left].split()) for column in columns],
                    "columns": columns,
                    "rows": {str(number): rows[number] for number in sorted(likeliest)},
                    "last_row": bottom + 1,
                }
    return best
