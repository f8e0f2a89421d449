"""The tables of a document, as grids. Its reader has already repeated merged labels, and not merged amounts."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from longrein.core.words import say
from longrein.formats.document import Block, Document
from longrein.formats.sheets.grid import Grid

_MOST_TITLE_CHARS = 60


def grids_in_document(document: Document) -> Iterator[Grid]:
    runs: list[tuple[str, list[Block]]] = []
    above: list[Block] = []
    for is_table, alike in groupby(document.blocks, key=lambda block: bool(block.cells)):
        if not is_table:
            above = [block for block in alike if block.place not in ("header", "footer", "watermark")]
        elif runs and not above:  # only the furniture of a page is between them
            runs[-1][1].extend(alike)
        else:
            runs.append((_title(above), list(alike)))
    titles = Counter(title for title, _ in runs)
    for number, (title, blocks) in enumerate(runs, 1):
        name = title if title and titles[title] == 1 else f"{title} {number}".strip()
        grid = Grid(name, [], marks="unknown", title=title)
        for before, block in zip([blocks[0], *blocks], blocks, strict=False):
            if len(block.cells) != len(before.cells):  # another table begins
                grid.rows.append([])
            grid.rows.append(list(block.cells))
        if where := document.where(blocks[0], blocks[-1]):
            grid.notes.append(say("table-is-from", where))
        if any(block.is_recognised for block in blocks):
            grid.notes.append(say("recognised-from-picture"))
        grid.notes += document.gaps
        yield grid


def _title(above: list[Block]) -> str:
    """The nearest short line that is no sentence, and no remark such as 单位：元."""
    for block in reversed(above[-3:]):
        is_remark = block.text.lstrip("(（").startswith(("单位", "Unit")) or block.text.endswith((".", "。"))
        if len(block.text) <= _MOST_TITLE_CHARS and not is_remark:
            return block.text.strip("#*:： ")
    return ""
