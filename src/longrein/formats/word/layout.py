"""Lays a Word file out as lines in reading order, for the reader to show and the editor to search."""

import re
from collections import Counter

from longrein.formats.numerals import numeral
from longrein.formats.package import Element, R, W, find, name_of, value
from longrein.formats.word.clauses import Clauses
from longrein.formats.word.drawings import contents, text_boxes
from longrein.formats.word.inline import DRAWINGS, Inline
from longrein.formats.word.numbering import Numbering
from longrein.formats.word.package import OFF, Package, integer, is_on, within
from longrein.formats.word.pieces import Line, Piece, marked, row_line, text_of
from longrein.formats.word.styles import Styles
from longrein.formats.word.symbols import UNKNOWN

MAX_SPAN = 64  # Word's tables have no more columns
AMOUNT = re.compile(
    r"(?!(?:19|20)\d\d$)(?:[A-Z]{3}|人民币)?[-−+(（¥￥$€£\s]*\d[\d,，.\s]*(?:[%％)）]|[万亿千]?[美欧港]?元?|[A-Z]{3})"
)


class Layout:
    def __init__(self, package: Package) -> None:
        self.package = package
        self.styles = Styles(package)
        self.unread: list[tuple[str, int, str]] = []  # what, its page and its place
        self.has_pages = next(package.root(package.main).iter(W + "lastRenderedPageBreak"), None) is not None
        self._numbering = Numbering(package, self.styles)
        self._clauses = Clauses()
        self._page = 1
        self._is_page_blank = False
        self._note_counts: Counter[str] = Counter()
        self._notes = {
            (kind, note.get(W + "id")): note
            for kind in ("footnote", "endnote", "comment")
            for note in package.children(f"{kind}s", kind)
        }
        self._part, self._place = package.main, ""  # the place is empty in the body
        self._inline = Inline(package, package.main, self.styles)
        body = self._blocks(find(package.root(package.main), "body"))
        self.lines = self._margins("header") + body + self._margins("footer")
        for kind, key in list(self._notes):
            if kind == "comment":  # a reply, or one whose anchor is lost
                self.lines.append(Line([Piece(self._comment(key).strip(), "mark")], place="comment"))

    def _margins(self, kind: str) -> list[Line]:
        lines: list[Line] = []
        body = self.package.root(self.package.main)
        settings = self.package.root(self.package.linked(self.package.main, "settings"))
        # A file keeps the text for first or even pages after they are switched off.
        is_shown = {
            "first": any(is_on(section, "titlePg") for section in body.iter(W + "sectPr")),
            "even": is_on(settings, "evenAndOddHeaders"),
        }
        looks = {}
        for reference in body.iter(f"{W}{kind}Reference"):
            part = self.package.target(self.package.main, reference.get(R + "id"))
            looks[part] = () if is_shown.get(reference.get(W + "type"), True) else ("hidden",)
        seen: set[str] = set()
        for part, look in looks.items():
            if (root := self.package.root(part)) is not None:
                own = self._story(root, part, kind, look)
                for line in own:
                    line.is_repeat = line.text in seen
                    line.page = 0
                seen.update(line.text for line in own)
                lines += own
        return lines

    def _story(self, root: Element, part: str, place: str, look: tuple[str, ...] = ()) -> list[Line]:
        """Text that stands apart from the body."""
        outer = self._part, self._place, self._inline
        self._part, self._place, self._inline = part, place, Inline(self.package, part, self.styles)
        lines = self._blocks(root, look)
        self._part, self._place, self._inline = outer
        return lines

    def _blocks(self, parent: Element, look: tuple[str, ...] = ()) -> list[Line]:
        lines: list[Line] = []
        for block in within(parent, "p", "tbl", "altChunk"):
            if name_of(block) == "p":
                line, attached = self._paragraph(block, look, is_in_cell=False)
                lines += [line, *attached]
            elif name_of(block) == "tbl":
                lines += self._table(block, look)
            else:
                self._leave_unread("An inserted document")
        return [line for line in lines if line.text]

    def _paragraph(self, paragraph: Element, look: tuple[str, ...], is_in_cell: bool) -> tuple[Line, list[Line]]:
        """A paragraph, and the lines of the notes and drawings that hang on it."""
        pieces = self._inline.pieces(paragraph, look)
        text = text_of(piece for piece in pieces if "deleted" not in piece.look).strip()
        is_gone = any(is_on(paragraph, f"pPr/rPr/{name}") for name in ("del", "moveFrom"))
        is_hidden = is_on(paragraph, "pPr/rPr/vanish") and all("hidden" in piece.look for piece in pieces)
        label = series = ""
        if not is_hidden and not (is_gone and not text):
            label, series = self._numbering.next_label(paragraph)
        line = Line([], paragraph, page=self._page)
        if not self._place and not is_in_cell and (text or label):
            line.level = self.styles.heading_level(paragraph)
            styles = self.styles.of_paragraph(paragraph)[:1]
            if not any(value(style, "name").lower().startswith("toc") for style in styles):
                self._clauses.enter(text, label, series, line.level)
        line.place = self._place or self._clauses.place
        attached: list[Line] = []
        has_begun = False
        for piece in pieces:
            if piece.kind == "mark" and piece.node is not None:
                attached += self._anchored(piece)
            elif piece.node is not None and piece.node.get(W + "type") == "page":
                self._turn_page(is_forced=True)
            elif piece.text.strip() and not self._place:
                self._is_page_blank = False
                if not has_begun:
                    line.page, has_begun = self._page, True
        if UNKNOWN in text:
            self._leave_unread(f"A symbol, shown as {UNKNOWN},")
        line.pieces = marked([piece for piece in pieces if piece.text])
        if label:
            line.pieces.insert(0, Piece(f"{label} ", "label", paragraph))
        return line, attached

    def _anchored(self, piece: Piece) -> list[Line]:
        """Gives an anchor its mark, and returns the lines that it stands for."""
        name, key = name_of(piece.node), piece.node.get(W + "id")
        if name in DRAWINGS:
            return self._drawing(piece)
        if name == "lastRenderedPageBreak":
            self._turn_page(is_forced=False)
            return []
        kind = name.removesuffix("Reference")
        if kind == "comment":
            piece.text = self._comment(key)
            return []
        mark = self._note_mark(kind, piece.node)
        piece.text = f"[^{mark}]"
        if (note := self._notes.pop((kind, key), None)) is None:
            self._leave_unread(f"A missing {kind}")
            return []
        lines = self._story(note, self.package.linked(self.package.main, f"{kind}s"), f"{kind} {mark}", piece.look)
        for line in lines[:1]:
            space = "" if text_of(line.pieces).startswith(" ") else " "
            line.pieces.insert(0, Piece(f"[^{mark}]:{space}", "label", line.element))
        return lines

    def _note_mark(self, kind: str, reference: Element) -> str:
        if reference.get(W + "customMarkFollows", "0") not in OFF:
            return reference.getparent().findtext(W + "t", "").strip() or "*"
        self._note_counts[kind] += 1
        settings = next(iter(self.package.children("settings", f"{kind}Pr")), None)
        number = self._note_counts[kind] + integer(value(settings, "numStart"), 1) - 1
        return numeral(number, "lowerRoman" if kind == "endnote" else "decimal")

    def _comment(self, key: str) -> str:
        if (comment := self._notes.pop(("comment", key), None)) is None:
            return ""
        lines = self._story(comment, self.package.linked(self.package.main, "comments"), "comment")
        author = " ".join(comment.get(W + "author", "").split()) or "someone"
        return f"[comment by {author}: {' '.join(line.text for line in lines)}]"

    def _drawing(self, piece: Piece) -> list[Line]:
        lines = []
        for box in text_boxes(piece.node):
            lines += self._story(box, self._part, self._place or "text box", piece.look)
        found, unread = contents(piece.node, self.package, self._part)
        for place, texts in found:
            cells = [[Piece(" ".join(text.split()), "fixed", origin=f"a {place}")] for text in texts]
            line = row_line([(None, cell) for cell in cells]) if len(cells) > 1 else Line(cells[0])
            line.page, line.place = self._page, self._place or place
            lines.append(line)
        if unread:
            self._leave_unread(unread)
        return lines

    def _table(self, table: Element, look: tuple[str, ...]) -> list[Line]:
        lines: list[Line] = []
        rows: list[tuple[Line, list[tuple[Element, list[Piece]]], list[Line]]] = []
        above: dict[int, str] = {}
        for row in within(table, "tr"):
            changes = (("del", "deleted"), ("ins", "inserted"))
            row_look = look + tuple(word for name, word in changes if is_on(row, f"trPr/{name}"))
            cells: list[tuple[Element, list[Piece]]] = [(None, [])] * _span(row, "trPr/gridBefore", 0)
            attached: list[Line] = []
            pages: list[int] = []
            start, last_page = (self._page, self._is_page_blank), self._page
            for cell in within(row, "tc"):
                self._page, self._is_page_blank = start  # each cell records the same break
                pieces = self._cell(cell, row_look, attached, pages)
                last_page = max(last_page, self._page)
                is_continued = value(cell, "tcPr/vMerge") != "restart" and find(cell, "tcPr/vMerge") is not None
                if not is_continued or pieces:
                    above[len(cells)] = text_of(pieces).strip()
                elif (label := above.get(len(cells))) and not AMOUNT.fullmatch(label):
                    pieces = [Piece(label, "fixed", origin="a cell that is merged with the one above")]
                cells.append((None if is_continued else find(cell, "p"), pieces))
                cells += [(None, [])] * max(_span(cell, "tcPr/gridSpan", 1) - 1, 0)
            self._page, self._is_page_blank = last_page, False
            rows.append((Line([], row, page=min(pages[:1], default=last_page)), cells, attached))
        width = max((len(cells) for _, cells, _ in rows), default=0)
        for where, cells, attached in rows:
            if any(pieces for _, pieces in cells):
                line = row_line(cells + [(None, [])] * (width - len(cells)))
                line.element, line.page, line.place = where.element, where.page, self._place or self._clauses.place
                lines.append(line)
            lines += attached
        return lines

    def _cell(self, cell: Element, look: tuple[str, ...], attached: list[Line], pages: list[int]) -> list[Piece]:
        """A cell's text. Adds to the lines that follow its row, a nested table's among them, and to its pages."""
        pieces: list[Piece] = []
        for block in within(cell, "p", "tbl", "altChunk"):
            own: list[Piece] = []
            if name_of(block) == "p":
                line, more = self._paragraph(block, look, is_in_cell=True)
                attached += more
                if line.text:
                    own = line.pieces
                    pages.append(line.page)
            elif name_of(block) == "altChunk":
                self._leave_unread("An inserted document")
            elif nested := self._table(block, look):
                attached += [Line([Piece("[table inside the row above]", "mark")], page=nested[0].page), *nested]
                attached.append(Line([Piece("[end of the inner table]", "mark")], page=self._page))
                own = [Piece("[table below]", "mark")]
            if pieces and own:
                pieces.append(Piece(" ", "mark"))
            pieces += own
        return pieces

    def _turn_page(self, is_forced: bool) -> None:
        """Word may or may not record a break straight after one that was typed."""
        if not self._place and (is_forced or not self._is_page_blank):
            self._page += 1
        if not self._place:
            self._is_page_blank = is_forced

    def _leave_unread(self, what: str) -> None:
        page = self._page if self.has_pages and self._place not in ("header", "footer") else 0
        self.unread.append((what, page, self._place or self._clauses.place))


def _span(element: Element, path: str, default: int) -> int:
    return min(integer(value(element, path), default), MAX_SPAN)
