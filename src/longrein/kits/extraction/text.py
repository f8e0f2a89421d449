"""A document as one text, in which any stretch has a place and a model's copy can be found again."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from longrein.formats.amounts import decimal_mark
from longrein.formats.dates import WrittenDate, dates_in
from longrein.formats.document import Block, Document
from longrein.formats.passages import SENTENCE
from longrein.formats.plain import with_cells
from longrein.kits.extraction.fields import Cell, Value
from longrein.machine.terms import searchable

_LONGEST_SENTENCE = 500  # characters
_QUOTE_REACH = 160  # on each side of a value
_ABBREVIATION = re.compile(r"(\b(?:[A-Z]|Inc|Ltd|Co|Corp|Mrs?|Ms|Dr|No|St|INC|LTD|CO|NO)|^\W*[\d.]+)\.\s+$")
_DEFINES = re.compile(r"[(（][^()（）]*(?:[\"“‘]|简称[:：]?)$")
_LIKENESS = 0.9
_GAP = "\n[…]\n"


class _Folded(dict[int, str]):
    """For `str.translate`: each character as search sees it, as far as that keeps every offset."""

    def __missing__(self, code: int) -> str:
        folded = searchable(chr(code))
        return self.setdefault(code, folded if len(folded) == 1 else chr(code))


_FOLDED, _WORD = _Folded(), re.compile(r"[^\W_]+")


class Span(NamedTuple):
    start: int
    end: int


class Text:
    def __init__(self, document: Document, mask: Callable[[str], str] = str) -> None:
        self.document = document
        self.blocks = [block for block in with_cells(document.blocks) if block.text.strip()]
        lines = [mask(_mended(block)) for block in self.blocks]
        self.whole = "\n".join(lines)
        self._starts = list(accumulate((len(line) + 1 for line in lines), initial=0))

    def __getitem__(self, span: Span) -> str:
        return self.whole[span.start : span.end]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def line(self, number: int) -> Span:
        return Span(self._starts[number], self._starts[number + 1] - 1)

    def header_of(self, line: int) -> int:
        """The first row of the table that the line is in; the line itself, outside a table."""
        return self._headers[line]

    @cached_property
    def _headers(self) -> list[int]:
        headers = list(range(len(self.blocks)))
        for line, (above, block) in enumerate(pairwise(self.blocks), 1):
            is_under_a_title = (
                len(block.cells) > 1 and sum(map(bool, above.cells)) < 2 and headers[line - 1] == line - 1
            )
            if above.cells and block.cells and not is_under_a_title:
                headers[line] = headers[line - 1]
        return headers

    def sentences_of(self, line: int) -> Iterator[Span]:
        """A line in sentences, and a long one in parts. A table's row stays whole if it can."""
        start, end = self.line(line)
        cuts = [end] if self.blocks[line].cells else self._stops(start, end)
        for cut in cuts:
            while cut - start > _LONGEST_SENTENCE:
                middle = self.whole.rfind(" ", start + 200, start + 300) + 1 or start + 300
                yield Span(start, start := middle)
            yield Span(start, start := cut)

    @cached_property
    def sentences(self) -> list[Span]:
        return [span for line in range(len(self.blocks)) for span in self.sentences_of(line)]

    @cached_property
    def dates(self) -> list[WrittenDate]:
        return dates_in(self.whole)

    def dates_within(self, span: Span) -> list[WrittenDate]:
        first, end = (bisect_left(self.dates, at, key=lambda each: each.start) for at in span)
        return self.dates[first:end]

    @cached_property
    def decimal_mark(self) -> str:
        return decimal_mark(self.whole)

    def only_calls_someone(self, words: str) -> bool:
        """Whether the words are a role that the document defines, as in (the "Tenant"), or such as 乙方."""
        at = max(0, self.whole.find(words := re.sub(r"^[Tt]he ", "", words.strip())))
        is_defined = _DEFINES.search(self.whole[max(0, at - 30) : at]) and self.whole[at + len(words) :][:1] in '"”’)）'
        return bool(is_defined or re.fullmatch("[甲乙丙丁]方", words))

    def cell(self, value: Value, span: Span) -> Cell:
        """The value with the place of these words, and the sentence around them."""
        first, last = self.line_at(span.start), self.line_at(span.end - 1)
        start = max(self.line(first).start, span.start - _QUOTE_REACH)
        end = min(self.line(last).end, span.end + _QUOTE_REACH)
        if not self.blocks[first].cells:
            stops = self._stops(start, end)
            start = max([start, *(stop for stop in stops if stop <= span.start)])
            end = min([end, *(stop for stop in stops if stop >= span.end)])
        block = self.blocks[first]
        page = 0 if self.document.page_name == "line" else block.page
        return Cell(value, where=self.where(span), page=page, quote=" ".join(self.whole[start:end].split()))

    def _stops(self, start: int, end: int) -> list[int]:
        """Where the sentences of a stretch end. Neither "Inc." nor a clause's number ends one."""
        sentences = SENTENCE.finditer(self.whole, start, end)
        return [each.end() for each in sentences if each.end() == end or not _ABBREVIATION.search(each[0][-12:])]

    def where(self, span: Span) -> str:
        number = self.line_at(span.start)
        block, last = self.blocks[number], self.blocks[self.line_at(span.end - 1)]
        return ", ".join(filter(None, [self.document.where(block, last), _row_of(block)])) or f"paragraph {number + 1}"


class Excerpt:
    """The stretches of a text that a model is shown."""

    def __init__(self, text: Text, spans: Sequence[Span]) -> None:
        self.text, self.spans = text, list[Span]()
        for span in sorted(spans):
            if self.spans and span.start <= self.spans[-1].end + 1:
                self.spans[-1] = Span(self.spans[-1].start, max(span.end, self.spans[-1].end))
            else:
                self.spans.append(span)

    def __str__(self) -> str:
        return _GAP.join(self.text[span].strip() for span in self.spans)

    def has(self, span: Span) -> bool:
        return any(start <= span.start < end for start, end in self.spans)

    def places_of(self, copy: str, or_nearly: bool = False) -> list[Span]:
        """Wherever these words stand, whatever their case, spacing and punctuation."""
        wanted, (letters, _, _) = "".join(_WORD.findall(copy.translate(_FOLDED))), self._letters
        found, at = [], letters.find(wanted) if wanted else -1
        while at >= 0:
            found.append((at, at + len(wanted)))
            at = letters.find(wanted, at + len(wanted))
        found = found or (_nearly(wanted, letters) if or_nearly else [])
        spans = [Span(self._offset_of(start), self._offset_of(end - 1) + 1) for start, end in found]
        return [span for span in spans if self._is_whole_words(span)]

    def _offset_of(self, letter: int) -> int:
        _, counts, offsets = self._letters
        word = bisect_right(counts, letter) - 1
        return offsets[word] + letter - counts[word]

    @cached_property
    def _letters(self) -> tuple[str, list[int], list[int]]:
        """Its letters and digits as search sees them; and for each word, how many come before, and its offset."""
        words, offsets = list[str](), list[int]()
        for span in self.spans:
            found = list(_WORD.finditer(self.text[span].translate(_FOLDED)))
            words += [*(each[0] for each in found), "\0"]  # so that no copy runs across what was left out
            offsets += [*(span.start + each.start() for each in found), span.end]
        return "".join(words), list(accumulate(map(len, words), initial=0)), offsets

    def _is_whole_words(self, span: Span) -> bool:
        """Whether it cuts no word or number in two. Recognition often drops the space before a capital."""
        edges = (self.text.whole[max(0, at - 1) : at + 1] for at in span)
        return span.start < span.end and not any(re.fullmatch(r"[A-Za-z][a-z]|\d\d", edge) for edge in edges)


def _mended(block: Block) -> str:
    """The block's text, without the space that recognition puts after a decimal point."""
    text = block.text.replace("\0", "")
    return re.sub(r"(?<=\d\.) (?=\d\d(?![\w.,/:]))", "", text) if block.is_recognised else text


def _row_of(block: Block) -> str:
    return f"row {re.sub('[A-Z]', '', block.address)}" if block.address else ""


def _nearly(wanted: str, letters: str) -> list[tuple[int, int]]:
    """The stretch that a copy with a slip or two was made from. A digit is never taken for a slip."""
    _, at, size = longest = SequenceMatcher(None, wanted, letters, autojunk=False).find_longest_match()
    if size < 4:
        return []
    slack = len(wanted) // 10 + 2
    start = max(0, at - longest.a - slack)
    nearby = letters[start : at - longest.a + len(wanted) + slack]
    blocks = SequenceMatcher(None, wanted, nearby, autojunk=False).get_matching_blocks()[:-1]
    first, end = blocks[0].b, blocks[-1].b + blocks[-1].size
    is_alike = 2 * sum(block.size for block in blocks) >= _LIKENESS * (len(wanted) + end - first)
    has_same_digits = re.sub(r"\D", "", wanted) == re.sub(r"\D", "", nearby[first:end])
    return [(start + first, start + end)] if is_alike and has_same_digits and "\0" not in nearby[first:end] else []
