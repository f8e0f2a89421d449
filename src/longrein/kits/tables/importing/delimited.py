"""CSV and TSV files, in any encoding and with any separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TextIO

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.formats.lines import file_encoding
from longrein.formats.sheets.grid import Grid, Marks, Row
from longrein.kits.tables.importing import body
from longrein.kits.tables.importing.cells import filled
from longrein.kits.tables.importing.header import HEAD_ROWS, find_header
from longrein.kits.tables.importing.staging import Staged, checked_width
from longrein.kits.tables.importing.sums import DOUBT
from longrein.kits.tables.importing.totals import SIGNS

DIRECT_BYTES = 1_000_000  # a larger file goes straight to DuckDB if nothing in it needs a closer look
_DELIMITERS = "\t;|,，；"  # of two that fit equally well, the earlier wins
_DECIMAL_COMMA = re.compile(r"-?[\d.]+,\d+")
_PADDING_TAB = re.compile(r"\t(?=\"?[,;])|(?<=[,;])\"?\t")
_BLOCK_CHARS = 1 << 20
_MOST_CELL_CHARS = 2_000_000


def opened(path: Path, newline: str | None = None) -> TextIO:
    return path.open(encoding=file_encoding(path, "it"), errors="replace", newline=newline)


def grid_in(path: Path, is_strict: bool) -> Grid:
    """The file as a grid, whose notes are whole only when its last row has been read."""
    with opened(path) as file:
        delimiter = _delimiter(file.read(1 << 16))
    notes = [] if is_strict else ["Its quotation marks are irregular, so check any cell that has one."]
    rows = _rows(path, delimiter, notes, is_strict)
    return Grid("", list(islice(rows, body.ROWS_AT_ONCE)), marks=_marks(delimiter), notes=notes, later_rows=rows)


def stage_directly(path: Path, target: Path) -> Staged | None:
    """Stage a large file by copying its body as UTF-8. None if it is small, or may hold a row that is not data."""
    if path.stat().st_size < DIRECT_BYTES:
        return None
    with opened(path) as file, target.open("wb") as out:
        start = file.read(_BLOCK_CHARS) + file.readline(_MOST_CELL_CHARS)
        delimiter, lines = _delimiter(start[: 1 << 16]), start.split("\n", HEAD_ROWS)
        head = [next(csv.reader([line], delimiter=delimiter), []) for line in lines[:-1]]
        header, bodies = find_header(head), list(body.bodies_of(Grid("", [list(row) for row in head])))
        above = "".join(f"{line}\n" for line in lines[: header.body])
        is_plain = len(bodies) == 1 and list(bodies[0].batches) == [head[header.body :]]
        is_plain = is_plain and not any(note.startswith(say(DOUBT, "").rstrip(".")) for note in bodies[0].notes)
        if not (is_plain and header.cells) or "" in map(str.strip, header.cells):
            return None
        if any(line.count('"') % 2 for line in lines[: header.body]):
            return None
        width, block, last = checked_width(len(header.cells)), start[len(above) :], ""
        signs = [*SIGNS, lines[header.body - 1].lstrip("\ufeff"), "\ufffd", "\0", "\x1a", f'{delimiter} "']
        blanks, rows, has_quotes = ["\n\n", f"\n{delimiter * (width - 1)}\n", '\n""'], 0, False
        if width > 2:
            blanks.append(f"{delimiter * (width - 1)}\n")  # a label alone on its row
        while block:
            if _holds_any(f"\n{block}", [*signs, *blanks]):
                return None
            out.write(block.encode())
            rows, has_quotes, last = rows + block.count("\n"), has_quotes or '"' in block, block
            block = file.read(_BLOCK_CHARS) + file.readline(_MOST_CELL_CHARS)
        # In a cell, a line end must stay as it was saved. If one is in a cell, the rows will be fewer than the lines.
        may_span_lines = has_quotes and file.newlines == "\n"
    ending = next(csv.reader([last.rstrip("\n").rpartition("\n")[2]], delimiter=delimiter), [""])
    if not ending[0].strip() or len(filled(ending)) < min(2, width):
        return None
    if not last.endswith("\n"):
        rows += 1
    counted = None if may_span_lines else rows
    return Staged(target, header.cells, width, delimiter, rows=counted, marks=_marks(delimiter), notes=bodies[0].notes)


def _holds_any(text: str, signs: list[str]) -> bool:
    """Whether the text holds any sign. Single characters are tried first: that is far quicker, and rules most out."""
    has_letter = cache(text.__contains__)
    return any(all(map(has_letter, sign)) and sign in text for sign in signs)


def _rows(path: Path, delimiter: str, notes: list[str], strict: bool) -> Iterator[Row]:
    csv.field_size_limit(_MOST_CELL_CHARS)
    damaged, swallowing = list[int](), list[int]()

    def lines(file: TextIO) -> Iterator[str]:
        for number, line in enumerate(file, 1):
            if "\ufffd" in line:
                damaged.append(number)
            yield "\n" if number == 1 and _declared(line) else line.lstrip("\ufeff").replace("\0", "").rstrip("\x1a")

    with opened(path, newline="") as file:
        reader, begun = csv.reader(lines(file), delimiter=delimiter, skipinitialspace=True, strict=strict), 0
        try:
            for row in reader:
                if (spanned := reader.line_num - begun) > 1 and "".join(row).count(delimiter) >= spanned - 1:
                    swallowing.append(begun + 1)
                begun = reader.line_num
                yield row
        except csv.Error as error:
            if strict and "expected after" in str(error):
                raise
            raise ToolError(f"a quotation mark in line {begun + 1} is never closed, or a cell there is huge") from None
    if swallowing and not strict:
        raise ToolError(f"its quotation marks are irregular, and one in line {swallowing[0]} is never closed")
    if swallowing:
        notes.append(say("quoted-cell-spans", swallowing[0]))
    if damaged:
        notes.append(say("damaged-characters", f"{len(damaged):,}", damaged[0]))


def _marks(delimiter: str) -> Marks:
    return "comma" if delimiter == ";" else "point" if delimiter == "," else "unknown"


def _declared(text: str) -> str:
    """The separator that a first line such as sep=; names, as Excel reads it; or ""."""
    found = re.match('\ufeff?"?sep=(.)"?[\r\n]', text, re.IGNORECASE)
    return found[1] if found else ""


def _delimiter(start: str) -> str:
    """The separator that gives the most rows one width. A header must be as wide, which rules out decimal commas."""

    # Exports put a tab beside each comma, to keep a spreadsheet from reading digits as a number.
    if 2 * len(_PADDING_TAB.findall(start)) > start.count("\t"):
        start = start.replace("\t", "")

    def agreement(delimiter: str) -> int:
        rows: list[Row] = []
        with suppress(csv.Error):
            rows += filter(filled, islice(csv.reader(io.StringIO(start), delimiter=delimiter), HEAD_ROWS))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        if rows and len(rows[0]) == 1:  # the file may have one column, with the sign only inside its cells
            split = [delimiter.join(row) for row in rows if len(row) > 1]
            if len(split) * 3 < len(rows) or (width == 2 and all(map(_DECIMAL_COMMA.fullmatch, split))):
                return 0
        return count

    return _declared(start) or max(_DELIMITERS, key=agreement)
