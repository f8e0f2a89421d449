"""Tells a page's running heads, feet, numbers and "continued" lines from its body."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from longrein.formats.pdf.geometry import Page
from longrein.formats.pdf.lines import Line, lines_of
from longrein.formats.pdf.tables import is_sum

_MARGIN_SHARE, _LEAST_MARGIN, _NUMBER_SHARE = 0.12, 75, 0.2  # of the page's height, and in points
_OUTER_LINES = 6
_NEARBY = (-2, -1, 1, 2)  # left and right pages may differ
_COUNT = r"[\d一二三四五六七八九十百]+"
_PAGE_MARK = re.compile(
    rf"(?i)第{_COUNT}[页頁][,，/]?([共总]{_COUNT}[页頁])?|[共总]{_COUNT}[页頁][,，/]?|第\d+/\d+[页頁]"
    r"|(页码|页次|pages?|seite|página|p\.)[:：]?\d+((of|/|von|de|sur)\d+)?"
)
_BARE_NUMBER = re.compile(r"[-–—·•(（\[|]?(\d{1,4})((/|of)\d{1,4})?[-–—·•)）\]|]?")
_CONTINUED = re.compile(
    r"(?i).{0,80}([(（](continued|cont['’]?d\.?|cont\.|[续續][^)）]{0,4})[)）]|[-–—,:]continued)[.:：]?"
    r"|[(（]?(table)?continued((on|from|in).{0,12}page\d*|overleaf)?[.…)）]*"
    r"|[(（]?([续續][上前]?[表页頁][\d.-]*|[下上]?[接转][上下前后][页表]|未完待续)[)）:：]?"
)


class Parts(Struct):
    body: list[Line]
    heads: list[str] = []
    feet: list[str] = []


class _Edge(Struct):
    """A line near the top or the bottom of its page."""

    line: Line
    is_head: bool
    depth: float  # from that edge of the paper
    text: str  # without spaces, and without the page's number
    is_numbered: bool = False


def parts_of(pages: Sequence[Page], body_size: float) -> Iterator[Parts]:
    """Each page's parts. A head or foot is given only where it first stands, and a page's number nowhere."""
    lines = [lines_of(page.words) for page in pages]
    edges = [list(_edges(page, own)) for page, own in zip(pages, lines, strict=True)]
    _find_bare_numbers(pages, edges)
    for at, page in enumerate(pages):
        nearby = [(step, each) for step in _NEARBY if 0 <= at + step < len(pages) for each in edges[at + step]]
        parts, gone = Parts([]), set[int]()
        for edge in edges[at] if len(pages) > 1 else ():
            twins = [step for step, other in nearby if _are_twins(edge, other, page)]
            if _CONTINUED.fullmatch(edge.text) and len(edge.line.spans(3)) == 1:
                gone.add(id(edge.line))
            elif _is_in_margin(edge, page, body_size) and (edge.is_numbered or twins):
                is_new = edge.text and min(twins, default=1) > 0
                if is_new and edge.is_head and not at:
                    continue  # on the first page it may be the title
                gone.add(id(edge.line))
                if is_new:
                    (parts.heads if edge.is_head else parts.feet).append(edge.line.text)
        parts.body = [line for line in lines[at] if id(line) not in gone]
        yield parts


def unnumbered(text: str) -> str:
    """The text without spaces, and without words such as "Page 2 of 5"."""
    return _PAGE_MARK.sub("", "".join(text.split()))


def _edges(page: Page, lines: list[Line]) -> Iterator[_Edge]:
    for at, line in enumerate(lines):
        is_top, is_bottom = at < _OUTER_LINES, at >= len(lines) - _OUTER_LINES
        if (is_top or is_bottom) and not _is_in_a_grid(line, page):
            is_head = line.middle < page.paper.middle
            depth = line.middle - page.paper.top if is_head else page.paper.bottom - line.middle
            text = unnumbered(line.text)
            yield _Edge(line, is_head, depth, text, is_numbered=text != "".join(line.text.split()) and len(text) < 90)


def _find_bare_numbers(pages: Sequence[Page], edges: list[list[_Edge]]) -> None:
    """Marks the outermost lines that begin or end with a number which keeps step with the pages."""
    found: dict[tuple[bool, int], list[tuple[Page, _Edge, str]]] = {}
    for page, own in zip(pages, edges, strict=True):
        for edge in (each for each in own if each.depth <= min(o.depth for o in own if o.is_head == each.is_head) + 14):
            spans = ["".join(span.text.split()) for span in edge.line.spans(1.5)]
            for at in {0, len(spans) - 1}:
                rest = spans[:at] + spans[at + 1 :]
                if (number := _BARE_NUMBER.fullmatch(spans[at])) and len(rest) < 3 and not any(map(is_sum, rest)):
                    ahead = int(number[1]) - page.number
                    found.setdefault((edge.is_head, ahead), []).append((page, edge, "".join(rest)))
    for (_, ahead), alike in found.items():
        texts = Counter(text for _, _, text in alike)
        for _, edge, text in alike:
            # A row of a table may begin with such a number too, but then the rest of it stands nowhere else.
            if (len(alike) > 1 or ahead in (0, -1)) and (not text or texts[text] > 1):
                edge.text, edge.is_numbered = text, True


def _are_twins(edge: _Edge, other: _Edge, page: Page) -> bool:
    slack = 12 if page.is_recognised else 3
    return edge.text == other.text and edge.is_head == other.is_head and abs(edge.depth - other.depth) < slack


def _is_in_margin(edge: _Edge, page: Page, body_size: float) -> bool:
    if edge.is_numbered:
        is_prose = edge.text.endswith((".", "。", ",", "，")) and len(edge.line.spans(1.5)) == 1
        return edge.depth < max(_NUMBER_SHARE * page.paper.height, _LEAST_MARGIN) and not is_prose
    spans = edge.line.spans()
    is_a_row = len(spans) > 1 and (any(is_sum(span.text) for span in spans) or _may_be_a_header(edge, spans, page))
    is_near = edge.depth < max(_MARGIN_SHARE * page.paper.height, _LEAST_MARGIN)
    return is_near and not is_a_row and edge.line.height < 1.13 * body_size


def _may_be_a_header(edge: _Edge, spans: list[Line], page: Page) -> bool:
    """Whether a row stands right beside it, as in a table: towards the page's middle, or with an amount."""
    line = edge.line
    near = [word for word in page.words if 0.6 < abs(word.middle - line.middle) / line.height < 2.6]
    inner = [word for word in near if (word.middle > line.middle) == edge.is_head]
    inner = inner or (near if any(is_sum(word.text) and not word.text.isdigit() for word in near) else [])
    return bool(inner) and len(Line.of(inner).spans()) > 1 and not re.search("[:：]", spans[0].text)


def _is_in_a_grid(line: Line, page: Page) -> bool:
    """Whether several upright rules pass it. Two may be only a frame around the page."""
    return sum(rule.start < line.middle < rule.end for rule in page.down) > 2
