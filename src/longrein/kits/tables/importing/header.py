"""Finds the title and the header among a block's first rows, and gives each column a name of its own."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from longrein.core.words import say
from longrein.formats.sheets.grid import Area, Row, cell_at
from longrein.kits.tables.importing.cells import (
    figure_columns,
    filled,
    fits_under,
    holds_data,
    is_labelled,
    is_of_periods,
    is_value,
    reads_as_a_note,
    shown,
    without_remarks,
)
from longrein.kits.tables.importing.formats import unwrapped

HEAD_ROWS = 200
DEEPEST_HEADER = 30
_MOST_ROWS = 5
_PLACEHOLDER = re.compile(r"(column|col|field|unnamed:|列|字段|f)[ _]?\d+", re.IGNORECASE)


class Header(NamedTuple):
    cells: Row  # empty where there is none
    first: int  # the index of its first row
    body: int  # and of the first row below it
    title: str = ""


def find_header(head: Sequence[Row], merges: Sequence[Area] = ()) -> Header:
    if _is_a_list(head, merges):
        return Header(list(head[0]), 0, 1)
    found, data = _main_row(head)
    if found is None:
        return Header([], data or 0, data or 0, _title(head[: data or 0]))
    merges = [each for each in merges if each.top <= found + _MOST_ROWS]
    first = last = found
    while last - first < _MOST_ROWS - 1 and data is not None and _begins_above(head, merges, first, last):
        first -= 1
    while last - first < _MOST_ROWS - 1 and _goes_on_below(head, merges, first, last, data is not None):
        last += 1
    return Header(_joined(head, merges, first, last), first, last + 1, _title(head[:first]))


def header_notes(head: Sequence[Row], header: Header, top: int) -> list[str]:
    """Notes on where the header is, and what was skipped. `top` is the block's first row on its sheet."""
    texts = [shown(row) for row in head[: header.first] if filled(row)]
    skipped = [say("skipped-above-header", "; ".join(texts)[:400])] if texts else []
    if not header.cells:
        return [*skipped, say("no-header")]
    first, last = top + header.first + 1, top + header.body
    where = say("header-row", first) if first == last else say("header-rows", first, last)
    return [where, *skipped] if last > 1 else []


def column_names(cells: Row, width: int) -> tuple[list[str], dict[int, str]]:
    """The names, and by column a note of each that had to be made up."""
    given = [" ".join(unwrapped(cell).replace("\ufeff", "").split()) for cell in cells]
    names, notes, taken = list[str](), dict[int, str](), {name.casefold() for name in given}
    for number in range(1, width + 1):
        name = given[number - 1] if number <= len(given) else ""
        if not name or name.casefold() in map(str.casefold, names):
            if name:
                fault, options = f"repeats {name}", (f"{name}_{n}" for n in range(2, 10**6))
            else:
                fault, options = "has no name", (f"column_{number}{'_' * n}" for n in range(99))
            name = next(option for option in options if option.casefold() not in taken)
            if cells:
                notes[number - 1] = f"Column {number} {fault}, so it is {name}."
        names.append(name)
        taken.add(name.casefold())
    return names, notes


def _is_a_list(head: Sequence[Row], merges: Sequence[Area]) -> bool:
    """Whether the first row names each column, and the next rows fit under it, however many cells they lack."""
    names = head[0] if head else []
    if len(set(filled(names))) < max(2, len(names)) or holds_data(names) or all(map(_PLACEHOLDER.fullmatch, names)):
        return False
    figures, is_merged = figure_columns(head[1:]), any(each.top < 2 for each in merges)
    is_followed = all(fits_under(row, names, figures) for row in head[1:DEEPEST_HEADER] if not holds_data(row))
    return is_followed and not (is_merged or _is_caption(head, 0) or any(len(filled(row)) > len(names) for row in head))


def _main_row(head: Sequence[Row]) -> tuple[int | None, int | None]:
    """The index of the fullest row of names, and that of the first row with a value."""
    counts = Counter(count for row in head if (count := len(filled(row))))
    usual = max(counts, key=lambda count: (counts[count] * count, count), default=0)
    wide = [index for index, row in enumerate(head) if 2 * len(filled(row)) > usual and not _is_caption(head, index)]
    data = next((index for index in wide if holds_data(head[index])), None)
    above = [index for index in wide if data is None or index < data]
    if len(above) > 1 and data is not None and all(map(_PLACEHOLDER.fullmatch, filled(head[above[0]]))):
        above = above[1:]  # a tool's own names, above the file's
    if data is None or data >= DEEPEST_HEADER:
        return (above[0] if above else None), data
    above = above or [i for i in range(data)[-1:] if filled(head[i]) and not head[i][0].strip()]
    is_text_already = len(above) > 2 and above[2] - above[0] == 2 and len(filled(head[above[0]])) >= usual - 1
    found = max(above[: 1 if is_text_already else 3], key=lambda index: len(filled(head[index])), default=None)
    later = _below_a_preamble(head, usual)
    if later is not None and (found is None or (later > data and len(filled(head[later])) > len(filled(head[found])))):
        return later, later + 1
    return (data if found is None and is_of_periods(head[data]) else found), data


def _below_a_preamble(head: Sequence[Row], usual: int) -> int | None:
    """The index of a full row of words with values under it, below lines such as "Account, 12345678"; or None."""
    for index, (row, below) in enumerate(pairwise(head[:DEEPEST_HEADER])):
        if len(filled(row)) >= max(2, usual) and not holds_data(row) and holds_data(below):
            above = [each for each in head[:index] if filled(each)]
            return index if len(above) < 3 or all(len(filled(each)) < len(filled(row)) for each in above) else None
    return None


def _is_caption(head: Sequence[Row], index: int) -> bool:
    """Whether a row only describes the table: a label such as "Branch:, East", or in a short block above a gap."""
    cells = filled(head[index])
    if index >= DEEPEST_HEADER or not cells:
        return False
    is_a_comment = cells[0].startswith("# ") and not any(map(holds_data, head[index + 1 : index + 2]))
    if is_a_comment or is_labelled(cells) or len(without_remarks(cells)) < min(2, len(cells)):
        return True
    gap = next((i for i in range(index + 1, min(index + 6, len(head))) if not filled(head[i])), None)
    after = [row for row in head[gap:] if filled(row)][:2] if gap else []
    if len(after) < 2 or len(filled(after[0])) < len(cells) or any(map(is_value, filled(after[0]))):
        return False
    is_headed = any(len(filled(row)) > 1 and not any(map(is_value, filled(row))) for row in head[: gap and gap - 1])
    is_narrower = len(filled(after[0])) > len(cells)
    return any(map(is_value, filled(after[1]))) and (is_narrower or not is_headed)


def _goes_on_below(head: Sequence[Row], merges: Sequence[Area], first: int, last: int, has_values: bool) -> bool:
    """Whether the next row names columns too: a name is merged down into it, or it fills gaps that the names leave."""
    lower = head[last + 1] if last + 2 < len(head) else []
    if not filled(lower) or (holds_data(lower) and not is_of_periods(["", *lower])):
        return False
    if any(first <= each.top <= last < each.bottom for each in merges):
        return True
    named = {column for row in head[first : last + 1] for column, cell in enumerate(row) if cell.strip()}
    below = {column for column, cell in enumerate(lower) if cell.strip()}
    if holds_data(lower) and min(below) == min(named):  # "Ann, 1990" is data, and ", 2025, 2026" is not
        return False
    is_spanned = any(first <= each.top <= last and each.left < each.right for each in merges)
    if not (has_values or is_spanned) or len(below) < 2 or len(named) < 2 or below <= named:
        return False
    is_followed = is_spanned or any(map(holds_data, head[last + 2 : last + 4]))
    return is_followed and (holds_data(lower) or len(set(filled(lower))) < len(named | below))


def _begins_above(head: Sequence[Row], merges: Sequence[Area], first: int, last: int) -> bool:
    """Whether the names need the row above, since some are missing or repeated. Those that stand alone are left so."""
    upper = head[first - 1] if first else []
    if not filled(upper) or _is_caption(head, first - 1) or (holds_data(upper) and not is_of_periods(["", *upper])):
        return False
    if any(each.top < first <= each.bottom and filled(head[each.top]) for each in merges):
        return True
    names = _joined(head, merges, first, last)
    is_repeated = len(set(filled(names))) < len(filled(names))
    if len(filled(upper)) < 2:
        return is_repeated and not upper[0].strip() and not reads_as_a_note(filled(upper)[0])
    return is_repeated or any(cell.strip() and not cell_at(names, column) for column, cell in enumerate(upper))


def _joined(head: Sequence[Row], merges: Sequence[Area], first: int, last: int) -> Row:
    """Each column's names from the top down. A group's name goes to every column under it."""
    if first == last:
        return list(head[first])
    width = max(map(len, head[first : last + 1]))
    rows = [[cell_at(row, column).strip() for column in range(width)] for row in head[first : last + 1]]
    spans = [each for each in merges if first <= each.top < last and each.left < min(each.right, width)]
    for each in spans:
        row = rows[each.top - first]
        row[each.left : each.right + 1] = [row[each.left]] * len(row[each.left : each.right + 1])
    for level in range(len(rows) - 1) if not spans else ():  # a CSV file has only the gaps to show them
        for column in range(1, width):
            is_in_group = all(row[column] == row[column - 1] for row in rows[:level])
            has_names_under = all(any(row[at] for row in rows[level + 1 :]) for at in (column - 1, column))
            if not rows[level][column] and is_in_group and has_names_under:
                rows[level][column] = rows[level][column - 1]
    return ["_".join(name for name, _ in groupby(filled(list(names)))) for names in zip(*rows, strict=True)]


def _title(rows: Sequence[Row]) -> str:
    """The nearest line above the header that stands alone, and is no remark."""
    for row in reversed(rows):
        cells = [cell for cell in filled(row) if not reads_as_a_note(cell)]
        if len(cells) == 1 and not is_labelled(cells):
            return cells[0].strip(":：-=* ")
    return next((row[0].rstrip(":：") for row in map(without_remarks, reversed(rows)) if len(row) == 1), "")
