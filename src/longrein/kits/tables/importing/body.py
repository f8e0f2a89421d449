"""From a grid to the tables on it: each block's title, names and rows of data, with notes of all else."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.formats.sheets.grid import Area, Grid, Row
from longrein.kits.tables.importing import labels, totals, unmarked
from longrein.kits.tables.importing.blocks import Block, blocks_of
from longrein.kits.tables.importing.furniture import set_furniture_aside
from longrein.kits.tables.importing.header import HEAD_ROWS, find_header, header_notes
from longrein.kits.tables.importing.rows import Rows
from longrein.kits.tables.importing.sums import amounts_in

ROWS_AT_ONCE = 300_000
MAX_COLUMNS = 2000


class Body(Struct):
    title: str
    names: Row  # empty where it has no header
    batches: Iterable[list[Row]]  # its notes are whole only when these have been read
    notes: list[str] = []
    area: Area = Area(0, 0, 0, 0)  # of its rows of data, on the sheet
    aside: dict[int, Row] = {}  # the rows below its header that are no data, by their index on the sheet


def bodies_of(grid: Grid) -> Iterator[Body]:
    blocks, later = list(blocks_of(grid)), iter(grid.later_rows)
    following = list(islice(later, 1))
    for block in blocks:
        goes_on = following and block is blocks[-1]
        yield _body(block, chain(following, later) if goes_on else None, is_saved_as_text=grid.marks != "typed")


def _body(block: Block, later: Iterator[Row] | None, is_saved_as_text: bool) -> Body:
    header = find_header(block.rows[:HEAD_ROWS], block.merges)
    above, below = block.rows[: header.body], block.part(header.body, len(block.rows))
    notes = header_notes(above, header, block.top)
    named = len(header.cells)
    longer = [i for i, row in enumerate(below.rows) if any(row[named:])] if is_saved_as_text and named else []
    rows = Rows(header.cells, below.rows, below.top + 1)
    for index in longer:
        rows.note(index, "too-many-cells")
    _sort(rows, above, below.merges, header.title if later is None else None)
    names, data = labels.with_sections(rows)
    notes += rows.all_notes()

    def later_batches(source: Iterator[Row]) -> Iterator[list[Row]]:
        first = rows.first + len(rows.cells)
        while batch := [list(map(str.strip, row[block.left :])) for row in islice(source, ROWS_AT_ONCE)]:
            if len(blocks := list(blocks_of(Grid("", [list(header.cells), *batch])))) > 1:
                raise ToolError(f"another table begins near row {first + blocks[1].top:,}. Give it a file of its own")
            more = Rows(header.cells, batch, first)
            _sort(more, above, [], None)
            notes.extend(note for note in more.all_notes() if note not in notes)
            first += len(batch)
            yield labels.with_sections(more)[1]

    last = next((index for index in reversed(range(len(rows.cells))) if index not in rows.aside), -1)
    area = Area(below.top, block.left, below.top + last, block.left + rows.width - 1)
    batches = chain([data], later_batches(later) if later else ())
    aside = {below.top + index: rows.cells[index] for index in rows.aside}
    return Body(header.title, names if header.cells or rows.sections else [], batches, notes, area, aside)


def _sort(rows: Rows, above: Sequence[Row], merges: Sequence[Area], title: str | None) -> None:
    """Sorts the rows into data and the rest. `title` is None for part of a table, which gets no column for sections."""
    if not rows.cells or rows.width > MAX_COLUMNS:
        return
    labels.fill_merges(rows, merges)
    set_furniture_aside(rows, above, merges)
    amounts, telling = amounts_in(rows), list(totals.telling_labels(rows))
    marked = totals.marked_rows(rows, telling)
    unmarked.find_group_totals(rows, amounts, marked)
    unmarked.find_parents(rows, amounts, marked)
    totals.set_totals_aside(rows, amounts, marked)
    unmarked.find_lone_totals(rows, amounts)
    unmarked.note_running_totals(rows, amounts)
    totals.note_parts_and_balances(rows, telling)
    if title is None:
        rows.sections.clear()
    elif not rows.sections:
        labels.find_sections(rows, merges, title)
