"""Finds the header among a sheet's first rows, and gives each column a name of its own."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from longrein.kits.tables.importing.dates import is_date
from longrein.kits.tables.importing.formats import narrowed
from longrein.kits.tables.importing.numbers import is_number

Row = list[str]

HEAD_ROWS = 200
_DEEPEST_HEADER = 30
_PERIOD = re.compile(r"(19|20)\d\d")


class Header(NamedTuple):
    cells: Row  # empty where there is none
    body: int  # the index of the first row below it
    notes: list[str]


def find_header(head: Sequence[Row]) -> Header:
    counts = Counter(count for row in head if (count := len(filled(row))))
    usual = max(counts, key=lambda count: (counts[count] * count, count), default=0)
    wide = [index for index, row in enumerate(head) if 2 * len(filled(row)) > usual and not _is_caption(head, index)]
    data = next((index for index in wide if _holds_data(head[index])), None)
    above = [index for index in wide if data is None or index < data]
    if data is not None and data < _DEEPEST_HEADER:
        above = above or [i for i in range(data)[-1:] if filled(head[i]) and not head[i][0].strip()]
        is_text_already = len(above) > 2 and above[2] - above[0] == 2 and len(filled(head[above[0]])) >= usual - 1
        found = max(above[: 1 if is_text_already else 3], key=lambda index: len(filled(head[index])), default=None)
        if found is None:
            found = _below_a_preamble(head, usual)
            data = data if found is None else found + 1
        if found is None and _is_of_periods(head[data]):
            found = data
    else:
        found = above[0] if above else None
    if found is None:
        start = data or 0
        return Header([], start, [*_skipped(head[:start]), "It has no header, so its columns are numbered."])
    first, last = _extent(head, found, data)
    cells = head[first] if first == last else _joined(head[first], head[last])
    where = f"rows {first + 1} and {last + 1}" if first != last else f"row {first + 1}"
    return Header(cells, last + 1, [f"The header is {where}.", *_skipped(head[:first])] if last else [])


def column_names(cells: Row, width: int) -> tuple[list[str], list[str]]:
    """The names, and notes of those that had to be made up."""
    given = [" ".join(cell.replace("\ufeff", "").split()) for cell in cells]
    names, notes, taken = list[str](), list[str](), {name.casefold() for name in given}
    for number in range(1, width + 1):
        name = given[number - 1] if number <= len(given) else ""
        if not name or name.casefold() in map(str.casefold, names):
            if name:
                fault, options = f"repeats {name}", (f"{name}_{n}" for n in range(2, 10**6))
            else:
                fault, options = "has no name", (f"column_{number}{'_' * n}" for n in range(99))
            name = next(option for option in options if option.casefold() not in taken)
            if cells:
                notes.append(f"Column {number} {fault}, so it is {name}.")
        names.append(name)
        taken.add(name.casefold())
    return names, notes


def filled(row: Row) -> Row:
    return [cell for cell in map(str.strip, row) if cell]


def shown(row: Row) -> str:
    return " | ".join(filled(row))[:80]


def is_value(cell: str) -> bool:
    return is_number(narrowed(cell)) or is_date(narrowed(cell))


def _holds_data(row: Row) -> bool:
    return any(is_value(cell) or cell in ("N/A", "n/a", "NULL", "#N/A") for cell in filled(row))


def _below_a_preamble(head: Sequence[Row], usual: int) -> int | None:
    """The index of a full row of words with values under it, below lines such as "Account, 12345678"; or None."""
    for index, (row, below) in enumerate(pairwise(head[:_DEEPEST_HEADER])):
        if len(filled(row)) >= max(2, usual) and not _holds_data(row) and _holds_data(below):
            above = [each for each in head[:index] if filled(each)]
            return index if len(above) < 3 or all(len(filled(each)) < len(filled(row)) for each in above) else None
    return None


def _is_caption(head: Sequence[Row], index: int) -> bool:
    """Whether a row only describes the table: a label such as "Branch:, East", or in a short block above a gap."""
    cells = filled(head[index])
    if index >= _DEEPEST_HEADER or not cells:
        return False
    is_a_label = cells[0].endswith((":", "：")) and not (len(cells) > 1 and cells[-1].endswith((":", "：")))
    is_a_comment = cells[0].startswith("# ") and not any(map(_holds_data, head[index + 1 : index + 2]))
    if is_a_label or is_a_comment or all(re.search("：.|: .", cell) for cell in cells):
        return True
    gap = next((i for i in range(index + 1, min(index + 6, len(head))) if not filled(head[i])), None)
    after = [row for row in head[gap:] if filled(row)][:2] if gap else []
    if len(after) < 2 or len(filled(after[0])) < len(cells) or any(map(is_value, filled(after[0]))):
        return False
    is_headed = any(len(filled(row)) > 1 and not any(map(is_value, filled(row))) for row in head[: gap and gap - 1])
    is_narrower = len(filled(after[0])) > len(cells)
    return any(map(is_value, filled(after[1]))) and (is_narrower or not is_headed)


def _is_of_periods(row: Row) -> bool:
    """Whether the row is a header whose names are periods, such as Region, 2025, 2026."""
    values = [cell for cell in filled(row) if is_value(cell)]
    are_periods = all(_PERIOD.fullmatch(cell) for cell in values) or (len(values) > 1 and all(map(is_date, values)))
    return (are_periods or values == [str(n + 1) for n in range(max(3, len(values)))]) and not is_value(row[0])


def _extent(head: Sequence[Row], found: int, data: int | None) -> tuple[int, int]:
    """The header's first and last row. It has two where merged cells leave gaps in one, which the next fills."""
    for upper in (found - 1, found):
        if data is not None and upper >= 0 and upper + 2 == data and not _is_caption(head, upper):
            top, bottom = (len(filled(head[index])) for index in (upper, upper + 1))
            columns = sum(bool(a.strip() or b.strip()) for a, b in zip_longest(*head[upper:data], fillvalue=""))
            lower = filled(head[upper + 1])
            if 1 < top < columns and bottom > 1 and len(set(lower)) < columns:  # else the lower can stand alone
                return upper, upper + 1
    return found, found


def _joined(upper: Row, lower: Row) -> Row:
    group, names = "", []
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        group = top.strip() or (group if bottom.strip() else "")
        names.append("_".join(filled([group, bottom])))
    return names


def _skipped(rows: Sequence[Row]) -> list[str]:
    texts = [shown(row) for row in rows if filled(row)]
    return [f"Skipped above it: {'; '.join(texts)[:200]}."] if texts else []
