"""Works out the least change that turns a stretch of shown text into new text."""

import re
from difflib import SequenceMatcher
from itertools import accumulate, groupby

from longrein.core.errors import ToolError
from longrein.formats.differences import WORD, is_slight, stretches
from longrein.formats.package import Element, W
from longrein.formats.word.changes import Changes
from longrein.formats.word.matching import Spot, is_aside

READERS_MARK = r"\[\^[^\]\s]+\]|\[(?:deleted|inserted|hidden): |\[comment by [^\]]*\]|~~"
TOKEN = re.compile(f"{READERS_MARK}|{WORD}")
SPLIT_LIKENESS = 0.7
COUNTER = r"(?:\d+|[零〇一二三四五六七八九十百]+|[①-⒛]|\b(?:[a-zA-Z]|[ivxl]+|[IVXL]+)\b)"


class Revision:
    def __init__(self, spots: list[Spot], changes: Changes, is_about_spaces: bool) -> None:
        self.changes = changes
        self._spots = spots
        self._is_about_spaces = is_about_spaces

    def replace(self, span: range, new: str) -> None:
        # Blank lines go, since the reader shows none and Word spaces paragraphs by their style.
        news = [line for line in new.splitlines() if line.strip()]
        if new.lstrip(" ").startswith("\n") and not self._is_edge(span[0], -1):
            news = ["\n" + "".join(news[:1]), *news[1:]]
        if new.rstrip(" ").endswith("\n") and not self._is_edge(span[-1], 1) and new.strip():
            news[-1] += "\n"
        olds = [list(group) for _, group in groupby(span, lambda at: self._spots[at].line)]
        if not news and len(olds) == 1 and not self._is_whole(olds[0]):
            news = [new.strip("\r\n")]
        if len(olds) > len(news):
            kept = _likest([self._text(old) for old in olds], news)
            for index, old in enumerate(olds):
                if index not in kept:
                    self._remove(old)
            olds = [olds[index] for index in kept]
        partners = _likest(news, [self._text(old) for old in olds])
        for index, (old, partner) in enumerate(zip(olds, partners, strict=True)):
            stop = partners[index + 1] if index + 1 < len(partners) else len(news)
            self._rewrite(old, news[:partner] if index == 0 else [], news[partner], news[partner + 1 : stop])

    def _rewrite(self, old: list[int], before: list[str], new: str, after: list[str]) -> None:
        """Changes one line, and adds lines before and after it."""
        first, last = self._spots[old[0]], self._spots[old[-1]]
        if any(self._spots[at].piece.kind == "bar" for at in old):
            if (before or after) and not self._is_whole(old):
                raise ToolError("To add a table row, give the whole row next to it, with its bars, and then both.")
            self._rewrite_cells(old, new)
            self.changes.add_rows(first.line.element, before, after)
            return
        if first.line.cells and any("|" in text for text in (*before, new, *after)) and "|" not in self._text(old):
            raise ToolError("To change a table's cells or add a row, give the whole row, with its bars.")
        labels = (piece for piece in first.line.pieces if piece.kind == "label")
        if label := next((piece.text for piece in labels if piece.paragraph is first.piece.paragraph), ""):
            if first.piece.kind == "label" or (self._is_edge(old[0], -1) and new.startswith(label)):
                new = _unnumbered(new, label)
            before, after = ([_unnumbered(text, label) for text in texts] for texts in (before, after))
            old = [at for at in old if self._spots[at].piece.kind != "label"]
        # Where the new lines hold part of the old one, the paragraph is split, which keeps that part's formatting.
        text = self._text(old)
        is_split = _likeness(text, "".join([*before, new, *after])) > max(_likeness(text, new), SPLIT_LIKENESS)
        if before and (is_split or not self._is_edge(old[0], -1)):
            new, before = "\n".join([*before, new]), []
        if after and (is_split or not self._is_edge(old[-1], 1)):
            new, after = "\n".join([new, *after]), []
        self._rewrite_words(old, new, first.piece.paragraph)
        self.changes.add_paragraphs(first.piece.paragraph, before, is_after=False)
        self.changes.add_paragraphs(last.piece.paragraph, after, is_after=True)

    def _rewrite_cells(self, old: list[int], new: str) -> None:
        cells: list[list[int]] = [[]]
        paragraphs = [self._spots[old[0]].piece.paragraph]
        for at in old:
            if self._spots[at].character == "|":
                cells.append([])
                paragraphs.append(self._spots[at].piece.paragraph)
            elif self._spots[at].piece.paragraph is not None or self._spots[at].piece.text != " " or cells[-1]:
                cells[-1].append(at)
        texts = new.split("|")
        if len(texts) != len(cells):
            raise ToolError("The new row has a different number of cells. Keep every bar, and empty a cell instead.")
        for cell, text, paragraph in zip(cells, texts, paragraphs, strict=True):
            while cell and self._spots[cell[-1]].character.isspace():
                cell.pop()
            self._rewrite_words(cell, text.strip(), paragraph)

    def _rewrite_words(self, old: list[int], new: str, paragraph: Element) -> None:
        old_tokens, new_tokens = TOKEN.findall(self._text(old)), TOKEN.findall(new)
        starts = [0, *accumulate(map(len, old_tokens))]

        def joins(start: int, stop: int) -> bool:
            between = old[starts[start] : starts[stop]]
            is_plain = all(self._spots[at].piece.kind == "text" for at in between)
            return bool(self.changes.tracker) and is_plain and is_slight(self._text(between))

        for old_start, old_stop, new_start, new_stop in stretches(
            self._keys(old_tokens), self._keys(new_tokens), joins
        ):
            start, stop, text = starts[old_start], starts[old_stop], "".join(new_tokens[new_start:new_stop])
            if mark := re.search(READERS_MARK, text):
                raise ToolError(f'"{mark[0]}" is a mark that the reader adds. Leave marks in place, and add none.')
            going = [self._spots[at] for at in old[start:stop]]
            if fixed := next((spot for spot in going if spot.piece.kind == "fixed" and not is_aside(spot.piece)), None):
                raise _only_in_word(fixed.piece.origin)
            if own := [spot for spot in going if spot.piece.kind == "text"]:
                self._overwrite(own, text)
            elif text and going and going[0].piece.kind == "fixed":
                raise _only_in_word(going[0].piece.origin)
            elif text and old:
                self._insert(old[start] if start < len(old) else old[-1] + 1, text, is_leading=start == 0)
            elif text:
                self.changes.append(paragraph, text)

    def _overwrite(self, spots: list[Spot], text: str) -> None:
        """Leaves the characters alone that the old and the new start or end with, unless a person is to read it."""
        was = "".join(spot.character for spot in spots)
        room = 0 if self.changes.tracker else max(min(len(was), len(text)) - 1, 0)
        head = next((at for at in range(room) if was[at] != text[at]), room)
        tail = next((at for at in range(room - head) if was[-1 - at] != text[-1 - at]), room - head)
        spots, text = spots[head : len(spots) - tail], text[head : len(text) - tail]
        self.changes.overwrite([(spot.piece, spot.offset) for spot in spots], text)

    def _insert(self, at: int, text: str, is_leading: bool) -> None:
        """Puts text before a spot, in the format of the neighbour that belongs to the match."""
        anchor = self._spots[at if is_leading else at - 1]
        previous, following = (self._neighbour(index, anchor) for index in (at - 1, at))
        if previous and any(look.endswith("script") for look in previous.piece.look) and not text.isdigit():
            previous = None
        ends_a_link = _is_in_a_link(previous) and not _is_in_a_link(following)
        if ends_a_link and not re.match(r"[/.-]?[A-Za-z0-9]", text) and "\n" not in text:
            previous = None  # new words are no part of it
        if following and (is_leading or not previous):
            self.changes.insert(following.piece, following.offset, text)
        elif previous:
            self.changes.insert(previous.piece, previous.offset + 1, text)
        elif self._is_edge(at - 1, 1) and not is_leading and "\n" not in text:
            self.changes.append(anchor.piece.paragraph, text)
        else:
            raise _only_in_word(anchor.piece.origin or "a place between marks")

    def _neighbour(self, index: int, anchor: Spot) -> Spot | None:
        if 0 <= index < len(self._spots):
            spot = self._spots[index]
            if spot.piece.kind == "text" and spot.piece.paragraph is anchor.piece.paragraph:
                return spot
        return None

    def _remove(self, old: list[int]) -> None:
        if not self._is_whole(old):
            raise ToolError("To join or remove paragraphs, give each of them whole, from its first word to its last.")
        spot = self._spots[old[0]]
        is_row = spot.piece.kind == "bar"
        self.changes.remove(spot.line.element if is_row else spot.piece.paragraph)

    def _is_whole(self, old: list[int]) -> bool:
        """Whether these spots are all of a row, or all of one paragraph."""
        first, last = self._spots[old[0]], self._spots[old[-1]]
        if first.piece.kind == "bar" or last.piece.kind == "bar":
            return first.piece is first.line.pieces[0] and last.piece is last.line.pieces[-1]
        is_one = first.piece.paragraph is last.piece.paragraph
        return is_one and self._is_edge(old[0], -1) and self._is_edge(old[-1], 1)

    def _is_edge(self, at: int, step: int) -> bool:
        """Whether a paragraph has no more words in a direction."""
        own = self._spots[at]
        for index in range(at + step, len(self._spots) if step > 0 else -1, step):
            spot = self._spots[index]
            if spot.line is not own.line or spot.piece.paragraph is not own.piece.paragraph:
                break
            if spot.piece.kind in ("text", "fixed") and not spot.character.isspace():
                return False
        return True

    def _keys(self, tokens: list[str]) -> list[str]:
        """Tokens to compare. A tab or a line break that was copied as a space stays what it is."""
        if self._is_about_spaces:
            return tokens
        return [" " if token.isspace() and "\n" not in token else token for token in tokens]

    def _text(self, old: list[int]) -> str:
        return "".join(self._spots[at].character for at in old)


def _is_in_a_link(spot: Spot | None) -> bool:
    if not spot:
        return False
    is_in_field = any(field.name == "HYPERLINK" for field in spot.piece.fields)
    return is_in_field or next(spot.piece.node.iterancestors(W + "hyperlink"), None) is not None


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, first, second).ratio()


def _likest(many: list[str], few: list[str]) -> list[int]:
    """For each of the few lines, in order, the index of the one among the many that it answers to."""
    indexes: list[int] = []
    for position, text in enumerate(few):
        candidates = range(indexes[-1] + 1 if indexes else 0, len(many) - len(few) + position + 1)
        scores = {index: _likeness(text, many[index]) for index in candidates}
        indexes.append(max(scores, key=scores.__getitem__))
    return indexes


def _unnumbered(text: str, label: str) -> str:
    """Text without a number shaped like the label, which Word would show twice."""
    shape = COUNTER.join(re.escape(part) for part in re.split(COUNTER, label.strip()))
    if label.strip() == "•":
        shape = r"(?:•|[-*](?=\s))"
    space = r"\s+" if label.strip()[-1].isascii() else r"\s*"
    return re.sub(rf"^\s*{shape}{space}", "", text)


def _only_in_word(origin: str) -> ToolError:
    return ToolError(f"The change falls in {origin}, which cannot be edited here. Leave that part, or use Word.")
