"""Turns an HTML table into rows, or into plain text where it only lays out the page."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from longrein.formats.document import Block, row
from longrein.formats.html.notation import repeated, whole_number

_MOST_COLUMNS = 200  # that one cell may span
_MOST_LINES = 8  # in a cell of data, where no header says that the table holds data


class Cell(NamedTuple):
    element: Element
    blocks: list[Block]

    @property
    def text(self) -> str:
        return " ".join(block.text.replace("|", ";") if block.cells else block.text for block in self.blocks)

    @property
    def is_page_part(self) -> bool:
        return len(self.blocks) > _MOST_LINES or any(block.level or block.cells for block in self.blocks)


class OpenTable:
    """Collects cells as they are read. The next cell ends one too, since an unclosed tag nests it in the last."""

    def __init__(self, blocks: list[Block]) -> None:
        self.rows: list[list[Cell]] = [[]]
        self._blocks = blocks  # the page's, from whose end a cell takes its own
        self._cell: tuple[Element, int] | None = None

    def enter(self, element: Element) -> None:
        self.end_cell()
        if element.tag == "tr":
            self.rows.append([])
        else:
            self._cell = (element, len(self._blocks))

    def end_cell(self) -> None:
        if self._cell:
            element, start = self._cell
            self.rows[-1].append(Cell(element, self._blocks[start:]))
            del self._blocks[start:]
        self._cell = None


def table_blocks(table: Element, rows: list[list[Cell]]) -> list[Block]:
    foot = set(table.iterfind("tfoot/tr/*"))
    rows = sorted(rows, key=lambda cells: bool(cells) and cells[0].element in foot)  # a foot may be written first
    has_header = any(cell.element.tag == "th" for cells in rows for cell in cells)
    grid = _grid(table, rows)
    width = max((column + 1 for texts in grid for column in texts), default=0)
    is_single_row = sum(1 for cells in rows if cells) < 2 and not has_header
    is_layout = table.get("role") in ("presentation", "none") or width < 2 or is_single_row
    blocks = []
    for cells, texts in zip(rows, grid, strict=True):
        if not any(cell.blocks for cell in cells):
            continue
        has_page_part = any(cell.is_page_part for cell in cells)
        if not is_layout and (has_header or not has_page_part):
            blocks.append(row([texts.get(column, "") for column in range(width)]))
        elif has_page_part or any(len(cell.blocks) > 1 for cell in cells):
            blocks += [block for cell in cells for block in cell.blocks]
        else:
            blocks.append(Block(" ".join(cell.text for cell in cells if cell.blocks)))  # a label stays by its value
    return blocks


def _grid(table: Element, rows: list[list[Cell]]) -> list[dict[int, str]]:
    """Each row's texts, by the column at which they start."""
    sections = {cell: section for section in table for cell in section.iterfind("tr/*")}
    grid = []
    merges: dict[int, tuple[int, int, str]] = {}  # by column: the last row, the width and the text
    section = None
    for number, cells in enumerate(rows):
        # No merge leaves its head, body or foot.
        if cells and sections.get(cells[0].element, section) is not section:
            section, merges = sections.get(cells[0].element), {}
        merges = {column: merge for column, merge in merges.items() if merge[0] >= number}
        texts = {column: text for column, (_, _, text) in merges.items()}
        column = 0
        for cell in cells:
            while column in merges:
                column += merges[column][1]
            width = min(max(whole_number(cell.element.get("colspan"), 1), 1), _MOST_COLUMNS)
            height = whole_number(cell.element.get("rowspan"), 1) or len(rows)
            texts[column] = cell.text
            if height > 1:
                merges[column] = (number + height - 1, width, repeated(cell.text))
            column += width
        grid.append(texts)
    return grid
