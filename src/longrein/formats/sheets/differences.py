"""What differs between two versions of a workbook, cell by cell. It runs in the worker process."""

import re
import zipfile
from collections import Counter
from contextlib import closing

import openpyxl

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.diffs import heading
from longrein.formats.sheets.book import DAMAGED
from longrein.formats.sheets.grid import Position, address, cell_lines

# What a library that loads and saves a workbook is apt to drop.
_FRAGILE = re.compile(r"xl/(?:(charts|media|pivotTables|slicers|threadedComments)/\w+\.\w+|(vbaProject)\.bin)")


def differences(old: str, new: str) -> list[str]:
    """The lines of a diff. A formula counts as its text, and not its result."""
    try:
        before, after, lost = _cells(old), _cells(new), _fragile_parts(old) - _fragile_parts(new)
    except Exception:  # openpyxl raises whatever its parsers do
        raise ToolError(DAMAGED) from None
    lines = [f"-{say('parts-lost', count, kind)}" for kind, count in lost.items()]
    for sheet in before | after:
        was, now = before.get(sheet, {}), after.get(sheet, {})
        changed = sorted(place for place in was.keys() | now.keys() if was.get(place) != now.get(place))
        if changed or sheet not in before or sheet not in after:
            what = "sheet-added" if sheet not in before else "sheet-removed" if sheet not in after else "in-sheet"
            lines.append(heading(say(what, " ".join(sheet.split()))))
        lines += cell_lines((address(place), was.get(place, ""), now.get(place, "")) for place in changed)
    return lines or [heading(say("same-cells"))]


def _cells(path: str) -> dict[str, dict[Position, str]]:
    found: dict[str, dict[Position, str]] = {}
    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # which some programs state wrongly
            cells = (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)
            found[sheet.title] = {(cell.row - 1, cell.column - 1): _text(cell.value) for cell in cells}
    return found


def _text(value: object) -> str:
    written = f"{value:.15G}" if isinstance(value, float) else str(getattr(value, "text", value))
    return written if isinstance(value, str) else written.removesuffix(" 00:00:00")


def _fragile_parts(path: str) -> Counter[str]:
    with zipfile.ZipFile(path) as package:
        return Counter(found[1] or found[2] for name in package.namelist() if (found := _FRAGILE.fullmatch(name)))
