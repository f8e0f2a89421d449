"""A page from the web as a person sees it, with its links. Its menus are kept apart, and nothing else is judged."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, SubElement

from longrein.formats.document import Document
from longrein.formats.html.page import document_in, parsed
from longrein.formats.html.styles import Look, looks_in

_NO_TEXT = ("script", "style", "template", "head", "title")
_NAMES_A_MENU = re.compile(r"(?<![a-z])(top|main|sub)?(nav|navbar|navigation|menu|breadcrumbs?|header)(?![a-z])", re.I)
_HOLDS_LINES = re.compile("div|p|h[1-6]|ul|ol|table|section|article|figure")
_SHORT_CHARS = 200
_MOST_OPTIONS = 30


class Page(NamedTuple):
    text: str
    menus: str = ""
    refresh: str = ""  # as in a Refresh header: seconds, and perhaps an address


class _Size(NamedTuple):
    """How much an element holds, in characters of text."""

    all: int
    linked: int


def visible_page(html: str, url: str, sheets_at: Callable[[list[str]], list[str]]) -> Page:
    """The page as a person sees it. `sheets_at` fetches the style sheets that it links to."""
    root = parsed(html)
    _open_controls(root)
    url = _absolute(url, next((each.get("href", "") for each in root.iter("base")), "")) or url
    linked = [each.get("href", "") for each in root.iter("link") if each.get("rel", "").lower() == "stylesheet"]
    looks = looks_in(root, sheets_at([_absolute(url, each) for each in linked]))
    remark = _settle_hidden(root, looks)
    refreshes = (each for each in root.iter("meta") if each.get("http-equiv", "").lower() == "refresh")
    refresh = next((each.get("content", "") for each in refreshes), "")
    sizes = _sizes(root)
    menus = _without_menus(root, sizes)
    for part in (root, menus):
        _write_addresses(part, url, sizes)
    document = document_in(root, looks)
    text, margins = _text(document), _text(document_in(menus, looks))
    if not text:
        text, margins = margins, ""
    title = document.title if text and document.title not in text[:400] else ""
    gaps = [f"[{gap}]" for gap in filter(None, [remark, *document.gaps])]
    return Page("\n\n".join(filter(None, [title, text, "\n".join(gaps)])), margins, refresh)


def _open_controls(root: Element) -> None:
    """Shows a list's other choices, and keeps apart two numbers that styles which are not at hand may set apart."""
    for element in list(root.iter()):
        if element.tag == "template" and "shadowrootmode" in element.attrib:
            element.tag = "div"
        elif element.tag == "select" and len(options := list(element.iter("option"))) <= _MOST_OPTIONS:
            texts = [
                "".join(each.itertext()).strip() + (" (chosen)" if "selected" in each.attrib else "")
                for each in options
            ]
            _empty(element)
            element.text = f" [choices: {' / '.join(texts)}] "
        for one, other in pairwise(element):
            are_digits = (
                not (one.tail or len(one)) and (one.text or "")[-1:].isdigit() and (other.text or "")[:1].isdigit()
            )
            if are_digits and one.get("class") != other.get("class") and other.tag == one.tag:
                one.tail = " "


def _settle_hidden(root: Element, looks: dict[Element, Look]) -> str:
    """Takes out hidden text, but for what a click shows. Gives a remark on it, if there is much."""
    openers = ("aria-controls", "data-target", "data-bs-target", "href")
    opened = {name.lstrip("#") for each in root.iter() for key in openers for name in each.get(key, "").split()}
    hidden = set(root.iter("noscript"))
    for element, look in looks.items():
        is_opened = element.get("id") in opened or element.get("role") == "tabpanel"
        if "hidden" in look.marks and not is_opened and element.get("hidden") != "until-found":
            hidden.add(element)
        looks[element] = look._replace(marks=look.marks - {"hidden"})
    sizes, outermost = _sizes(root), list(_outermost(root, hidden.__contains__))
    size = sum(sizes[each].all for each in outermost)
    # Some sites hide the whole article, or send it only in <noscript>, until their scripts have run.
    largest = max(outermost, key=lambda each: sizes[each].all, default=None)
    remark = f"{size:,} characters of hidden text are left out." if size > _SHORT_CHARS // 2 else ""
    if largest is not None and sizes[largest].all > max(_SHORT_CHARS, 3 * (sizes[root].all - size)):
        hidden.remove(largest)
        outermost = list(_outermost(root, hidden.__contains__))
        remark = "Most of this text is hidden until the page's scripts run, so a person may not see it."
    for element in outermost:
        _empty(element)
    return remark


def _without_menus(root: Element, sizes: dict[Element, _Size]) -> Element:
    """Moves the site's menus and footer to an element of their own."""

    def is_content(element: Element) -> bool:
        return element.tag in ("main", "article", "blockquote", "figure") or element.get("role") == "main"

    def is_a_menu(element: Element) -> bool:
        size, is_all = sizes[element], 2 * sizes[element].all > sizes[root].all
        is_of_links = 4 * size.linked > 3 * size.all
        if element.tag == "nav" or element is footer or element.get("role") in ("navigation", "contentinfo"):
            # A tag that is never closed holds the rest of the page.
            return is_of_links or size.all < _SHORT_CHARS or not is_all
        names = f"{element.tag} {element.get('class', '')} {element.get('id', '')}"
        is_placed_as_one = element in above and element.tag in ("ul", "ol")
        return is_of_links and not is_all and (is_placed_as_one or bool(_NAMES_A_MENU.search(names)))

    footers = list(root.iter("footer"))
    footer = footers[0] if len(footers) == 1 else None  # several are those of replies
    start = next((each for tag in ("main", "h1") for each in root.iter(tag)), root)
    above = set(takewhile(lambda each: each is not start, root.iter()))
    menus = Element("page")
    for element in _outermost(root, lambda each: is_content(each) or is_a_menu(each)):
        if not is_content(element):
            moved = SubElement(menus, "div")
            moved.text, moved[:] = element.text, list(element)
            _empty(element)
    return menus


def _write_addresses(root: Element, url: str, sizes: dict[Element, _Size]) -> None:
    for element in list(root.iter()):
        if element.tag in ("iframe", "frame", "embed", "video", "audio", "source") and element.get("src"):
            element.set("src", _absolute(url, element.get("src", "")))
        is_a_link = element.tag == "a" and sizes[element].all and element.get("href", "#")[:1] != "#"
        if is_a_link and (target := _absolute(url, element.get("href", ""))):
            holds_lines = any(_HOLDS_LINES.fullmatch(child.tag) for child in element)
            element.text = element.text if holds_lines else f"[{(element.text or '').lstrip()}"
            SubElement(element, "span").text = f"({target})" if holds_lines else f"]({target})"


def _text(document: Document) -> str:
    lines = (f"\n{'#' * block.level} {block.text}" if block.level else block.text for block in document.blocks)
    return re.sub(r" (?=\]\((http|mailto|tel))", "", "\n".join(lines)).strip("\n")


def _sizes(root: Element) -> dict[Element, _Size]:
    sizes: dict[Element, _Size] = {}
    for element in reversed(list(root.iter())):
        size, linked = len((element.text or element.get("alt", "")).strip()), 0
        for child in element:
            size, linked = size + sizes[child].all + len((child.tail or "").strip()), linked + sizes[child].linked
        sizes[element] = _Size(0, 0) if element.tag in _NO_TEXT else _Size(size, size if element.tag == "a" else linked)
    return sizes


def _outermost(root: Element, is_wanted: Callable[[Element], bool]) -> Iterator[Element]:
    waiting = list(reversed(root))
    while waiting:
        if is_wanted(element := waiting.pop()):
            yield element
        else:
            waiting += reversed(element)


def _empty(element: Element) -> None:
    """Takes an element out, but keeps a cell's place so that the others stay under their headings."""
    element.tag = element.tag if element.tag in ("td", "th") else "span"
    element.text, element[:] = None, []


def _absolute(base: str, address: str) -> str:
    with suppress(ValueError):
        if re.match("(https?|mailto|tel):", whole := urljoin(base, address.strip()), re.IGNORECASE):
            return whole.replace(" ", "%20")
    return ""
