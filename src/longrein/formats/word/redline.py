"""Marks the newer of two Word files with tracked changes, such that rejecting them all gives the older one's text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy

from lxml import etree

from longrein.formats.differences import changed_words, paired
from longrein.formats.package import Element, R, W, find, name_of
from longrein.formats.word.changes import Changes
from longrein.formats.word.layout import Layout
from longrein.formats.word.package import Package, within
from longrein.formats.word.pieces import Piece, text_of
from longrein.formats.word.references import characters_of
from longrein.formats.word.tracking import DELETED, INSERTED, Tracker

_PAGE_COUNTS = ("PAGE", "NUMPAGES", "SECTIONPAGES", "PAGEREF")
# They point to other parts of the older file, or could leave a field open.
_LEFT_BEHIND = "drawing pict object footnoteReference endnoteReference commentReference commentRangeStart"
_LEFT_BEHIND += " commentRangeEnd bookmarkStart bookmarkEnd permStart permEnd sectPr fldChar instrText sdtPr sdtEndPr"


def redline(old: Package, new: Package, author: str) -> tuple[bytes, list[str]]:
    """The marked file, and each removed text that has no place in it. Neither file may have tracked changes."""
    marker = _Marker(old, new, author)
    marker.compare(*(_blocks(find(each.root(each.main), "body")) for each in (old, new)))
    unplaced = []
    for olds, news in zip(_side_stories(old), _side_stories(new), strict=True):
        for first, second in paired([marker.text(each) for each in olds], [marker.text(each) for each in news]):
            if second is not None:
                marker.compare([] if first is None else _blocks(olds[first]), _blocks(news[second]))
            elif first is not None:
                unplaced.append(marker.text(olds[first]))
    return marker.saved(), list(filter(None, unplaced))


def _blocks(parent: Element) -> list[Element]:
    return list(within(parent, "p", "tbl"))


def _side_stories(package: Package) -> Iterator[list[Element]]:
    """The headers, the footers, the footnotes, the endnotes and the text boxes."""
    body = package.root(package.main)
    for kind in ("header", "footer"):
        parts = dict.fromkeys(
            package.target(package.main, each.get(R + "id")) for each in body.iter(f"{W}{kind}Reference")
        )
        yield [root for root in map(package.root, parts) if root is not None]
    for kind in ("footnote", "endnote"):
        yield [note for note in package.children(f"{kind}s", kind) if note.get(W + "type", "normal") == "normal"]
    yield [box for box in body.iter(W + "txbxContent") if next(box.iterancestors("{*}Fallback"), None) is None]


class _Marker:
    def __init__(self, old: Package, new: Package, author: str) -> None:
        self._new, self._tracker = new, Tracker(new, author)
        self._changes = Changes(self._tracker, is_backward=True)
        self._pieces = defaultdict[Element, list[Piece]](list)
        self._marked: list[tuple[Element, str]] = []
        for piece in (piece for each in (old, new) for line in Layout(each).lines for piece in line.pieces):
            if piece.is_in_a_run and not any(field.name in _PAGE_COUNTS for field in piece.fields):
                self._pieces[piece.paragraph].append(piece)

    def text(self, block: Element) -> str:
        paragraphs = [block] if block.tag == W + "p" else within(block, "p")
        return "\n".join(text_of(self._pieces[each]) for each in paragraphs)

    def compare(self, olds: Sequence[Element], news: Sequence[Element]) -> None:
        """Takes paragraphs and tables, or rows."""
        keys = ([f"{name_of(block)[-1]} {self.text(block)}" for block in each] for each in (olds, news))
        removed: list[Element] = []
        for first, second in paired(*keys):
            old, new = None if first is None else olds[first], None if second is None else news[second]
            is_a_pair = old is not None and new is not None and _shape(old) == _shape(new)
            removed += [] if is_a_pair or old is None else [self._put_back(old)]
            if new is None:
                continue
            for block in removed:
                new.addprevious(block)
            removed.clear()
            if is_a_pair:
                self._compare_pair(old, new)
            else:
                self._marked.append((new, INSERTED))
        for block in reversed(removed) if news else ():
            news[-1].addnext(block)

    def saved(self) -> bytes:
        for block, kind in self._marked:
            self._tracker.mark_block(block, kind)
        self._changes.apply()
        return self._new.saved(self._new.stories())

    def _put_back(self, old: Element) -> Element:
        block = deepcopy(old)
        etree.strip_elements(block, "{*}AlternateContent", *(W + name for name in _LEFT_BEHIND.split()))
        etree.strip_tags(block, *(W + name for name in ("hyperlink", "fldSimple", "sdt", "sdtContent")))
        for each in block.iter(W + "p", W + "tr"):
            each.attrib.clear()  # its id may be taken
        self._marked.append((block, DELETED))
        return block

    def _compare_pair(self, old: Element, new: Element) -> None:
        if old.tag == W + "tbl":
            self.compare(list(within(old, "tr")), list(within(new, "tr")))
        elif old.tag == W + "tr":
            for cells in zip(within(old, "tc"), within(new, "tc"), strict=True):
                self.compare(*map(_blocks, cells))
        elif (was := self.text(old)) != (now := self.text(new)):
            self._compare_words(was, now, new)

    def _compare_words(self, was: str, now: str, paragraph: Element) -> None:
        characters = characters_of(self._pieces[paragraph])
        for each in changed_words(was, now):
            self._changes.delete(characters[each.new_start : each.new_stop])
            if not (gone := was[each.start : each.stop]):
                continue
            if each.new_start < len(characters):
                self._changes.insert(*characters[each.new_start], gone)
            elif characters:
                self._changes.insert(characters[-1][0], characters[-1][1] + 1, gone)
            else:
                self._changes.append(paragraph, gone)


def _shape(block: Element) -> tuple[str, int]:
    """Blocks of different shapes cannot be marked as versions of each other."""
    return block.tag, len(list(within(block, "tc"))) if block.tag == W + "tr" else 0
