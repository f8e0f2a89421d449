"""Turns a document as anydoc gives it into blocks."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

import anydoc
from msgspec.structs import replace

from longrein.formats.document import Block, row
from longrein.formats.html.notation import Piece, line_of, list_number, repeated

_LIST_KINDS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_LABELLED = re.compile(r"\[\[(comment|header|footer)\]\] ?(.*)")  # a note that rtf.py has made
_SLIDE_NUMBERS = ("*", "<number>")  # as a page of notes holds them


def blocks_of(source: anydoc.Document, has_slides: bool) -> list[Block]:
    reader, notes, numbers = _Reader(has_slides), list[Block](), count(1)
    for note in source.notes:
        text = reader.text(note.blocks)
        if not (labelled := _LABELLED.match(text)):
            sign = reader.signs[note.id] = f"[^{(number := next(numbers))}]"
            notes.append(Block(f"{sign}: {text}", place=f"footnote {number}"))
        elif labelled[1] == "comment":
            reader.signs[note.id] = f"[comment: {labelled[2]}]"
        elif labelled[2]:
            notes.append(Block(labelled[2], place=labelled[1]))
    body = [each for each in reader.blocks(source.blocks) if not (each.place and each.text in _SLIDE_NUMBERS)]
    return [*body, *dict.fromkeys(notes)]


class _Reader:
    def __init__(self, has_slides: bool) -> None:
        self.signs: dict[str | None, str] = {}  # what stands in the text for each note
        self._quoted = "notes" if has_slides else ""  # a speaker's notes come as a quotation

    def blocks(self, sources: Sequence[anydoc.Block]) -> Iterator[Block]:
        for source in sources:
            if source.table:
                yield from self._rows(source.table)
            elif source.list:
                yield from self._items(source.list)
            elif source.blocks:
                yield from (replace(block, place=self._quoted) for block in self.blocks(source.blocks))
            elif source.text:
                yield from (Block(line) for line in source.text.splitlines() if line.strip())
            elif text := line_of(self._pieces(source.content or ())):
                yield Block(text, level=source.level or 0)

    def text(self, sources: Sequence[anydoc.Block]) -> str:
        return " ".join("; ".join(filter(None, block.cells)) or block.text for block in self.blocks(sources))

    def _pieces(self, inlines: Sequence[anydoc.Inline]) -> Iterator[Piece]:
        for each in inlines:
            yield from self._pieces(each.content or ())
            marks = frozenset(["struck"] if each.style and each.style.strike else [])
            yield each.text or self._sign(each), marks

    def _sign(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "line_break":
                return " "
            case "checkbox":
                return "☑" if inline.checked else "☐"
            case "note_ref":
                return self.signs.get(inline.note_id, "")
            case "image" if inline.alt:
                return f"[picture: {inline.alt}]"
        return ""

    def _items(self, items: anydoc.List) -> Iterator[Block]:
        for number, item in zip(count(items.start), items.items):
            counted = f"{list_number(number, _LIST_KINDS.get(items.marker, '1'))}."
            label = item.marker_label or ("•" if items.marker == "bullet" else counted)
            for at, block in enumerate(self.blocks(item.blocks)):
                is_labelled = not (at or block.cells or item.blocks[0].list)
                yield replace(block, text=f"{label} {block.text}") if is_labelled else block

    def _rows(self, table: anydoc.Table) -> Iterator[Block]:
        if table.kind == "layout" or max(map(len, table.grid), default=0) < 2:
            yield from self.blocks(
                [block for slots in table.grid for at in slots if at.cell for block in at.cell.blocks]
            )
            return
        texts = [[self.text(slot.cell.blocks) if slot.cell else "" for slot in slots] for slots in table.grid]
        for slots, cells in zip(table.grid, texts, strict=True):
            if any(cells):
                for column, slot in enumerate(slots):
                    if slot.origin_row is not None and slot.origin_col == column:
                        cells[column] = repeated(texts[slot.origin_row][column])
                yield row(cells)
