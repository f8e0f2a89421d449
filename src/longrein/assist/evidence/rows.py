"""Finds the rows of a sheet that a request names. It runs in the worker process."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from longrein.core.tokens import clip
from longrein.formats.kinds import kind_of
from longrein.formats.sheets.grid import cell_at
from longrein.kits.tables.importing.body import bodies_of
from longrein.kits.tables.importing.cells import is_value
from longrein.kits.tables.importing.sources import grids_of
from longrein.machine.terms import telling_terms

_MOST_NAMED = 8
_CELL_TOKENS = 120


class Rows(Struct):
    """Some rows of one table, by their numbers on the sheet: those that are named, their neighbours, and the ends."""

    sheet: str
    names: list[str]
    columns: list[int]  # where on the sheet each name is
    cells: dict[int, list[str]]
    named: list[int]
    has_headings: bool  # a sheet of words alone may be a form, whose first row is a label and its value
    names_more: bool = False  # whether the request names other rows just as well

    def line(self, number: int) -> str:
        """Each cell beside its heading, since a small model loses count of columns."""
        cells = (clip(" ".join(cell.split()), _CELL_TOKENS) for cell in self.cells[number])
        parts = [
            f"{name}: {cell}" if self.has_headings else cell
            for name, cell in zip(self.names, cells, strict=True)
            if cell
        ]
        return f"Row {number} | {' | '.join(parts)}"


def rows_like(path: str, request: str) -> Rows | None:
    """The rows that the request names, in the file's table that is most like it."""
    return max(_scored(Path(path), telling_terms(request)), key=lambda each: each[0], default=(0, None))[1]


def _scored(path: Path, asked: set[str]) -> Iterator[tuple[int, Rows | None]]:
    for grid in grids_of(path, is_strict=False):
        for body in bodies_of(grid):
            top, left, bottom, right = body.area
            columns = [each for each in range(left, right + 1) if cell_at(body.names, each - left)]
            names = [" ".join(body.names[each - left].split()) for each in columns]
            rows = {
                index + 1: [cell_at(grid.rows[index], each) for each in columns] for index in range(top, bottom + 1)
            }
            if not (rows := {number: row for number, row in rows.items() if any(row)}):
                continue
            terms = {number: asked & telling_terms(" ".join(row)) for number, row in rows.items()}
            counts = Counter(term for each in terms.values() for term in each)
            scores = {number: sum(1 / counts[term] for term in each) for number, each in terms.items()}
            least = max(scores.values()) / 4
            ranked = sorted((each for each in scores if scores[each] > least), key=lambda each: -scores[each])
            named, rest = ranked[:_MOST_NAMED], ranked[_MOST_NAMED:]
            shown = {min(rows), max(rows), *named, *(each + step for each in named for step in (-1, 1))}
            sample = list(rows.values())[:50]
            has_values = any(
                2 * sum(is_value(cell.strip()) for cell in each) > len(sample) for each in zip(*sample, strict=True)
            )
            cells = {number: row for number, row in rows.items() if number in shown}
            found = Rows(grid.name, names, columns, cells, sorted(named), has_values or kind_of(path) == "csv")
            found.names_more = bool(rest) and scores[rest[0]] == scores[named[0]]
            yield len(asked & telling_terms(" ".join([grid.name, body.title, *names]))) + len(counts), found
