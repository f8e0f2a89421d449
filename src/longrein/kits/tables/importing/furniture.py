"""Sets aside the rows among and below the data that are part of the page: units, headers again, signatures, notes."""

import re
from collections.abc import Sequence

from longrein.formats.sheets.grid import Area, Row
from longrein.kits.tables.importing.cells import (
    filled,
    holds_data,
    is_labelled,
    is_value,
    is_word,
    reads_as_a_note,
    without_remarks,
)
from longrein.kits.tables.importing.rows import WORDED, Rows
from longrein.kits.tables.importing.totals import names_a_total

_UNIT = re.compile(
    r"[$¥€£](k|m|bn)?|[$¥€£]?'?000s?|%|[(（\[][^\d]{1,10}[)）\]]|[万亿千]?元|[个件台吨人]|"
    r"k?g|[kcm]?m|pcs|USD|EUR|CNY|°C|[-—–]+"
)
_SUMS_UP = re.compile(r"[总共合]|笔|余额|\b(count|number|records|rows|balance)\b|[:：]", re.IGNORECASE)
_NAMES_UNITS = re.compile(r"((计量)?单位|units?|栏\s*次)?[:：]?", re.IGNORECASE)
_RULE = re.compile(r"[-=_—–+*:\s]{3,}")
_MOST_FOOTER_ROWS = 30


def set_furniture_aside(rows: Rows, above: Sequence[Row], merges: Sequence[Area]) -> None:
    """Sets aside the rows that are no data. `above` are the title and header, which a report's pages repeat."""
    first = next(rows.kept(), None)
    if first is not None and first + 1 < len(rows.cells) and _is_of_units(rows, *rows.cells[first : first + 2]):
        rows.set_aside(first, "units-row")
    repeated = {tuple(without_remarks(row)) for row in above} - {()}
    if len(filled(rows.names)) < 2:
        repeated = set()  # in a table of one column, a value may well equal its name
    typed = rows.columns("amount", "date")
    starts = {cells[0] for cells in repeated}
    alike = [index for index, cell in enumerate(rows.column(0)) if cell in starts or cell[:3] in ("---", "===", "___")]
    for index in sorted({*rows.kept_with_gaps(), *alike} - rows.aside):
        row = rows.cells[index]
        if next(filter(None, row), "") in starts and tuple(without_remarks(row)) in repeated:
            rows.set_aside(index, "repeated-header")
        elif all(map(_RULE.fullmatch, filter(None, row))):
            rows.set_aside(index, "ruled-line")
        elif typed and not any(row[column][:1].isdigit() for column in typed) and _is_a_note(rows, row):
            rows.set_aside(index, "note-row")
    if len(filled(rows.names)) > 1 or rows.width > 1:
        _set_footers_aside(rows, {each.top for each in merges if each.left < each.right})


def _is_of_units(rows: Rows, row: Row, below: Row) -> bool:
    """Whether a row has the columns' units, or their numbers, as official forms do."""
    if all(map(_UNIT.fullmatch, filled(row))):  # in a column of text, kg is data
        return all(column in rows.columns("amount") or not cell.strip("-—–") for column, cell in enumerate(row))
    if not (columns := rows.columns("amount")):
        return False
    letters = "".join(filter(is_word, row))
    numbers = [cell.strip("()（）") for cell in row if is_value(cell)]
    if letters and "甲乙丙丁".startswith(letters) and "乙" not in below and len(numbers) > 1:
        return numbers == [str(number + 1) for number in range(len(numbers))]
    amounts, label = [row[column] for column in columns], "".join(row[: columns[0]])
    is_numbered = len(amounts) > 2 and amounts == [str(number + 1) for number in range(len(amounts))]
    if _NAMES_UNITS.fullmatch(label) and columns[0] > 0:
        return is_numbered or all(map(is_word, amounts))
    return all(map(is_word, amounts)) and all(map(_UNIT.fullmatch, amounts))


def _is_a_note(rows: Rows, row: Row) -> bool:
    """Whether a row with no figure where figures go is a note."""
    cells = filled(row)
    if names_a_total(cells[0]) or row.index(cells[0]) in rows.prose or any(map(is_value, cells)):
        return False
    has_colon = bool(re.match(r"[^\d:：]{1,20}(：|: |:$)", cells[0]))
    return has_colon and (reads_as_a_note(cells[0]) or (len(cells) > 1 and is_labelled(cells)))


def _set_footers_aside(rows: Rows, spanning: set[int]) -> None:
    """Sets footers aside, from the bottom up to the last row of data. Once one is found, all below it go too."""
    last = [index for index in range(len(rows.cells))[-_MOST_FOOTER_ROWS:] if index not in rows.blank]
    footers, pending = list[int](), list[int]()
    for index in reversed(last[1:]):
        row = rows.cells[index]
        cells = filled(row)
        is_lone = len(cells) == 1 and not is_value(cells[0])
        if index in rows.aside or _is_a_footer(rows, index) or (is_lone and index in spanning):
            footers += [*pending, index]
            pending = []
        elif is_lone or (2 * len(cells) <= rows.width and not any(map(is_value, cells))):
            pending.append(index)
        else:
            break
    for index in footers:
        if index not in rows.aside:
            rows.set_aside(index, "footer-row")


def _is_a_footer(rows: Rows, index: int) -> bool:
    row = rows.cells[index]
    cells, column = filled(row), next(column for column, cell in enumerate(row) if cell)
    if is_value(cells[0]) or (column in rows.prose and index - 1 not in rows.aside):
        return False
    is_misplaced = rows.kinds[column] in ("amount", "date", "code") and is_word(cells[0])
    has_amount = any(is_value(row[each]) for each in rows.columns("amount"))
    if len(cells) > 1:
        if names_a_total(cells[0]):
            return False
        if is_misplaced and _SUMS_UP.search(cells[0]):
            return True
        if has_amount:
            return cells[0].endswith((":", "："))
        is_sparse = 2 * len(cells) <= rows.width and bool(re.search(r"\D[:：]", cells[0]))
        is_signed = (
            is_sparse or sum(map(reads_as_a_note, cells)) > 1 or cells[0].endswith((":", "：")) or is_labelled(cells)
        )
        return is_signed or (reads_as_a_note(cells[0]) and (index - 1 in rows.blank or len(cells[0]) < 4))
    # Where empty rows lie among the data too, one more sets nothing apart.
    is_apart = index - 1 in rows.blank and all(each >= index - 2 for each in rows.blank)
    follows_a_total = holds_data(rows.cells[index - 1]) and any(map(names_a_total, rows.cells[index - 1]))
    is_marked = reads_as_a_note(cells[0]) and not cells[0].isalpha()
    return is_apart or follows_a_total or is_misplaced or bool(WORDED.search(cells[0])) or is_marked
