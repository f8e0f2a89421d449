"""Cuts a grid into blocks of one table each, whether they are stacked or side by side."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise

from msgspec import Struct

from longrein.formats.sheets.grid import Area, Grid, Row, cell_at
from longrein.kits.tables.importing.cells import (
    figure_columns,
    filled,
    fits_under,
    holds_data,
    is_labelled,
    is_of_periods,
    is_value,
    is_word,
    reads_as_a_note,
    without_remarks,
)
from longrein.kits.tables.importing.formats import narrowed
from longrein.kits.tables.importing.header import DEEPEST_HEADER, HEAD_ROWS, find_header
from longrein.kits.tables.importing.numbers import is_number
from longrein.kits.tables.importing.totals import names_a_total

_MOST_TITLE_ROWS = 6
_MOST_HEADER_ROWS = 4
_CONTINUED = re.compile(r"[\s(（-]*(续表?\d*|cont(inued|'d|\.))[)）]?$", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


class Block(Struct, frozen=True):
    rows: list[Row]
    merges: list[Area]  # counted from its own corner
    top: int = 0
    left: int = 0

    def part(self, top: int, bottom: int, left: int = 0, right: int | None = None) -> "Block":
        """A part of the block, in which `bottom` and `right` are not included."""
        rows = (
            self.rows[top:bottom] if not left and right is None else [row[left:right] for row in self.rows[top:bottom]]
        )
        merges = [
            Area(each.top - top, each.left - left, min(each.bottom, bottom - 1) - top, each.right - left)
            for each in self.merges
            if top <= each.top < bottom and left <= each.left and (right is None or each.left < right)
        ]
        return Block(rows, merges, self.top + top, self.left + left)


def blocks_of(grid: Grid) -> Iterator[Block]:
    """Yields the grid's tables, trimming its cells as it goes."""
    for row in grid.rows:
        row[:] = map(str.strip, row)
    for band in _stacked(Block(grid.rows, grid.merges)):
        sides = _side_by_side(band)
        yield from sides if len(sides) == 1 else (block for side in sides for block in _stacked(side))


def _stacked(block: Block) -> list[Block]:
    rows, tops = block.rows, [0]
    present, title = -1, ""  # the header's row and the title of the table that is being passed
    if find_header(rows[:HEAD_ROWS], block.merges)[1:3] == (0, 1):
        present = 0
    figures_at = cache(lambda header: figure_columns(rows[header + 1 : header + 1 + HEAD_ROWS]))
    for index in _possible_headers(rows):
        if index <= present or (present >= 0 and _goes_on(rows, present, index, figures_at(present))):
            continue
        if not (figures := _figures_under(rows, index)):
            continue
        top, new_title = _title_above(rows, index, present)
        if _ends_a_table(rows, present, top, index, bool(new_title)):
            is_another = _is_another(rows, present, top, index, figures) or new_title not in ("", title)
            if not is_another:
                continue
            tops.append(top)
        elif present >= 0 and not any(map(holds_data, rows[present + 1 : index])):
            continue  # it is a lower row of the same header
        present, title = index, new_title
    return [block.part(top, bottom) for top, bottom in pairwise([*tops, len(rows)])]


def _goes_on(rows: list[Row], present: int, index: int, figures: set[int]) -> bool:
    """Whether a row is one more of the table that is being passed: it fits, and nothing sets it apart."""
    names, row, above = rows[present], rows[index], rows[max(present, index - 3) : index]
    is_set_apart = not all(map(any, above)) or any(names_a_total(cell) for each in above[1:] for cell in each)
    repeats_a_name = any(cell and cell == cell_at(names, column) for column, cell in enumerate(row))
    return fits_under(row, names, figures) and not (is_set_apart or repeats_a_name)


def _possible_headers(rows: list[Row]) -> Iterator[int]:
    """Rows of names. Most rows are ruled out at a glance, by a digit in them and a full row above."""
    above = 0
    for index, row in enumerate(rows):
        count = len(row) - row.count("")
        is_far_down = above > 1 and index >= DEEPEST_HEADER
        if count > 1 and not (is_far_down and (row[0].isdigit() or _DIGIT.search("".join(row)))):
            is_set_apart = above < 2 or is_labelled(rows[index - 1])
            if (
                len(without_remarks(row)) > 1
                and not is_labelled(row)
                and (not holds_data(row) or (is_set_apart and is_of_periods(row)))
            ):
                yield index
        above = count


def _figures_under(rows: list[Row], index: int) -> list[int]:
    """The columns with values in the first row of data below, if each of them has a name above it."""
    names = [rows[index]]
    for row in rows[index + 1 : index + _MOST_HEADER_ROWS + 1]:
        if holds_data(row):
            columns = [column for column, cell in enumerate(row) if is_value(cell)]
            named = [column for column in columns if any(_is_a_name(cell_at(each, column), each) for each in names)]
            is_headed = 2 * len(named) > len(columns) and not is_labelled(row)
            return named if is_headed or is_of_periods(row) else []
        if len(filled(row)) > 1:
            names.append(row)
        if len(names) > 1 and len(filled(rows[index])) == max(map(len, map(filled, names))) == len(set(filled(row))):
            break  # two full rows of words are a header and a row, or two rows
    return []


def _is_a_name(cell: str, row: Row) -> bool:
    return is_word(cell) or (is_value(cell) and is_of_periods(row))


def _title_above(rows: list[Row], index: int, present: int) -> tuple[int, str]:
    """Where the lines that lead up to a header begin, and the title among them."""
    top, title = index, ""
    for above in range(index - 1, max(present, index - 1 - _MOST_TITLE_ROWS), -1):
        cells = filled(rows[above])
        if not cells:
            if title:
                break
            continue
        is_alone = len([cell for cell in cells if not reads_as_a_note(cell)]) == 1 and not holds_data(cells[1:])
        ends_the_former = above > 0 and not filled(rows[above + 1]) and holds_data(rows[above - 1])
        if not (is_alone or is_labelled(cells) or reads_as_a_note(cells[0])) or ends_the_former:
            break
        if is_alone and not reads_as_a_note(cells[0]) and (not is_value(cells[0]) or cells[0].isdigit()):
            top, title = above, title or _CONTINUED.sub("", cells[0])
    return top, title


def _ends_a_table(rows: list[Row], present: int, top: int, index: int, has_title: bool) -> bool:
    """Whether what is above is a table, and no preamble such as "Account, 12345678"."""
    width = len(filled(rows[index]))
    if present < 0:
        wide = [row for row in rows[:top][:HEAD_ROWS] if len(filled(row)) > 2 and not is_labelled(row)]
        return len(wide) > 2 and not filled(rows[top - 1])
    data = [row for row in rows[present + 1 : top][:HEAD_ROWS] if holds_data(row) and not is_labelled(row)]
    is_as_wide = len(filled(rows[present])) >= width
    return len(data) > 1 or (len(data) == 1 and (is_as_wide or has_title))


def _is_another(rows: list[Row], present: int, top: int, index: int, figures: list[int]) -> bool:
    """Whether a header that has no title of its own begins a table."""
    if present < 0:
        return True
    names, before = rows[index], rows[present]
    if filled(names) == filled(before):
        return False
    if len(set(filled(names))) < 2 or any(map(names_a_total, names[:1])):
        return False
    is_set_apart = top < index or len(filled(rows[index - 1])) < 2 or any(map(names_a_total, rows[index - 1]))
    if not is_set_apart and _repeats_a_value(names, rows[max(present + 1, index - HEAD_ROWS) : index]):
        return False
    shares_a_name = any(cell and cell == cell_at(before, column) for column, cell in enumerate(names))
    are_distinct = len(figures) > 1 and len(set(filled(names))) == len(filled(names))
    return (
        shares_a_name or are_distinct or (is_set_apart and all(cell_at(names, column) != "" for column in figures[:1]))
    )


def _repeats_a_value(row: Row, above: list[Row]) -> bool:
    """Whether it has a word that the data above has in the same column. Then it is data too, which lacks a figure."""
    data = [each for each in above if holds_data(each)]
    return any(is_word(cell) and cell == cell_at(each, column) for each in data for column, cell in enumerate(row))


def _side_by_side(block: Block) -> list[Block]:
    edges = _edges_at_gaps(block) or _edges_at_repeats(block)
    if not edges:
        return [block]
    return [block.part(0, len(block.rows), left, right) for left, right in pairwise([0, *edges, 10**6])]


def _edges_at_gaps(block: Block) -> list[int]:
    """Where a table begins after an empty column. Figures alone after one belong to the labels on their left."""
    head = block.part(0, HEAD_ROWS)
    used = {column for row in head.rows if len(filled(row)) > 1 for column, cell in enumerate(row) if cell}
    runs = [list(run) for is_used, run in groupby(range(max(used, default=0) + 1), used.__contains__) if is_used]
    edges, left = list[int](), runs[0][0] if runs else 0
    for run in runs[1:]:
        one, other = head.part(0, HEAD_ROWS, left, run[0]), head.part(0, HEAD_ROWS, run[0], run[-1] + 1)
        if _are_two_tables(one, other) and not any(cell_at(row, run[0] - 1) for row in block.rows[HEAD_ROWS:]):
            edges.append(left := run[0])
    return edges


def _are_two_tables(one: Block, other: Block) -> bool:
    headers = [find_header(side.rows, side.merges) for side in (one, other)]
    bodies = [_wide_rows(side.rows[header.body :]) for side, header in zip((one, other), headers, strict=True)]
    if not all(bodies) or any(len(filled(header.cells)) < 2 for header in headers):
        return False
    if filled(headers[0].cells) == filled(headers[1].cells):
        return True
    has_labels = any(not _is_of_numbers(bodies[1], column) for column in (0, 1))
    have_figures = all(any(is_number(narrowed(cell)) for row in body for cell in row) for body in bodies)
    have_titles = all(header.title for header in headers)
    return has_labels and (have_figures or have_titles or _depth(one) != _depth(other))


def _edges_at_repeats(block: Block) -> list[int]:
    """Where the names begin again with no gap, as on a balance sheet, if the parts end or sum up in different rows."""
    head = block.part(0, HEAD_ROWS)
    header = find_header(head.rows, head.merges)
    names, body = header.cells, _wide_rows(head.rows[header.body :])
    size = next((at - 1 for at in range(3, len(names)) if names[1] and names[at] == names[1]), 0)
    edges = list(range(size, len(names), size)) if size else []
    for edge in edges:
        if names[edge + 1 : edge + size] != names[1:size] or _is_of_numbers(body, edge):
            return []
    are_unequal = any(names_a_total(cell_at(row, 0)) != names_a_total(cell_at(row, size)) for row in body)
    is_ragged = size and _depth(head.part(0, HEAD_ROWS, 0, size)) != _depth(head.part(0, HEAD_ROWS, size))
    return edges if edges and (are_unequal or is_ragged) else []


def _wide_rows(rows: list[Row]) -> list[Row]:
    return [row for row in rows if len(filled(row)) > 1]


def _is_of_numbers(rows: list[Row], column: int) -> bool:
    cells = filled([cell_at(row, column) for row in rows])
    return 2 * sum(is_number(narrowed(cell)) for cell in cells) >= len(cells)


def _depth(block: Block) -> int:
    return max((index for index, row in enumerate(block.rows) if len(filled(row)) > 1), default=0)
