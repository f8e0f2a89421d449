"""Gives each row the labels that it shares with others: merged ones, and those of sections."""

import re
from collections.abc import Sequence

from longrein.formats.sheets.grid import Area, Row
from longrein.kits.tables.importing.cells import filled, is_value, is_word
from longrein.kits.tables.importing.rows import Rows

SECTION = "section"
_HEADING = re.compile(r"[:：]$|^[一二三四五六七八九十]+、|^[(（][一二三四五六七八九十]+[)）]|^【|^[IVX]+\. ")


def fill_merges(rows: Rows, merges: Sequence[Area]) -> None:
    """Repeats a merged label on each of its rows. A merged amount stays on its first, so that it counts once."""
    repeated, single = set[int](), set[int]()
    for top, left, bottom, right in (each for each in merges if each.top < len(rows.cells) and each.left < rows.width):
        cell, covered = rows.cells[top][left], range(top, min(bottom + 1, len(rows.cells)))
        for index in covered:  # some programs keep a copy of the value under the merge
            rows.cells[index][left : right + 1] = [""] * len(rows.cells[index][left : right + 1])
        rows.cells[top][left] = cell
        if not cell or top == bottom:
            continue
        if rows.kinds[left] == "amount" and is_value(cell) and left > 0:
            single.add(left)
            continue
        repeated.add(left)
        for index in covered:
            if any(rows.cells[index]):
                rows.cells[index][left] = cell
    if merges:
        rows.find_gaps()
    for columns, what in ((repeated, "is repeated on each of its rows"), (single, "counts once, on its first row")):
        if columns:
            rows.notes.append(f"In {', '.join(map(rows.name, sorted(columns)))}, a cell merged downwards {what}.")


def find_sections(rows: Rows, merges: Sequence[Area], title: str) -> None:
    """Finds the labels that stand alone on a row and head those below. An unmarked one may just lack its figures."""
    if not rows.columns("amount"):
        return
    kept, spanning = list(rows.kept()), {each.top for each in merges if each.left < each.right}
    first_label = min(rows.columns("text", "date", "code"), default=0)
    lone = [index for index in rows.kept_with_gaps() if rows.cells[index].count("") == rows.width - 1]
    lone = [index for index in lone if index != kept[-1] and any(map(is_word, rows.cells[index][: first_label + 1]))]

    def is_marked(index: int) -> bool:
        column, label = next(each for each in enumerate(rows.cells[index]) if each[1])
        is_misplaced = rows.kinds[column] in ("date", "code") or not rows.names[column]
        is_set_apart = index in spanning or index - 1 in rows.aside
        return is_misplaced or is_set_apart or bool(_HEADING.search(label))

    leads = bool(lone) and lone[0] == kept[0]
    later = lone[1:] if leads else lone
    if later and (leads or title) and all(map(is_marked, later)):
        rows.sections |= {index: filled(rows.cells[index])[0].rstrip(":：") for index in lone}
        rows.sections |= {} if leads else {-1: title}
        for index in lone:
            rows.set_aside(index, "section-heading")
    else:
        for index in lone:
            rows.note(index, "lone-label")


def with_sections(rows: Rows) -> tuple[Row, list[Row]]:
    """The names and the rows that are data, with a last column for their sections if they have any."""
    if not rows.sections:
        return rows.names, [rows.cells[index] for index in rows.kept()] if rows.aside else rows.cells
    label, data = rows.sections.get(-1, ""), []
    for index, row in enumerate(rows.cells):
        label = rows.sections.get(index, label)
        if index not in rows.aside:
            data.append([*row, label])
    return [*rows.names, SECTION], data
