"""The declarations that a page's style sheets give each element on a wide screen, as far as they bear on its text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

Declared = dict[str, str]

_PROPERTIES = (
    "display|visibility|opacity|font-size|left|text-indent|vertical-align|(max-)?height|overflow|padding-bottom"
    "|transform|animation|transition|text-decoration|list-style"
)
_LONG_FORM = re.compile("(text-decoration)-line|(list-style)-type|(animation)-name|(transition)-property|(overflow)-y")
# The properties that only qualify others count where they stand beside one of these.
_TELLING = re.compile(
    r"(?<![\w-])(display|visibility|opacity|text-decoration|list-style|(font-size|(max-)?height)\s*:\s*0)"
    r"|align\s*:\s*su|:\s*-\d{4}",
    re.IGNORECASE,
)
_INNERMOST_RULE = re.compile(r"(?<![^{}])([^{}]*)\{([^{}]*)\}")
_NAMED = re.compile(r"[.#]([\w-]+)")
_OTHER_SCREENS = re.compile(
    r"^(?!.*screen).*print|(max-(device-)?width\s*:|width\s*<=?)\s*(\d{1,3}px|1[01]\d\dpx|[1-6]?\d(\.\d+)?r?em|\d+\.)"
    r"|prefers|portrait|speech|^\s*not",
    re.IGNORECASE,
)
_OF_LINKED_SHEETS = ("display", "visibility", "text-decoration", "list-style", "vertical-align")
_BY_A_CLICK = re.compile(r"~|:(has|checked|target|hover|focus)")
_MOST_DEPTH = 150  # matching a selector recurses through an element's ancestors


class Style(NamedTuple):
    ordinary: Declared
    important: Declared


def styles_in(root: Element, linked_sheets: Sequence[str]) -> dict[Element, Declared]:
    own = [each.text or "" for each in root.iter("style") if not _OTHER_SCREENS.search(each.get("media", ""))]
    by_rule = dict(_matched(root, linked_sheets, own)) if own or linked_sheets else {}
    styles = {}
    for element in root.iter():
        if (written := element.get("style", "")) or element in by_rule:
            ruled, inline = by_rule.get(element, Style({}, {})), _inline(written)
            styles[element] = ruled.ordinary | inline.ordinary | ruled.important | inline.important
    return styles


def _matched(root: Element, linked: Sequence[str], own: Sequence[str]) -> Iterator[tuple[Element, Style]]:
    names = {name for each in root.iter() for name in (*each.get("class", "").split(), each.get("id", ""))}
    sheets = [(_without_idle_rules(each, names), each not in own) for each in (*linked, *own)]
    if not any("{" in sheet for sheet, _ in sheets):
        return
    import cssselect2

    matcher = cssselect2.Matcher()
    for sheet, is_linked in sheets:
        with suppress(RecursionError):
            for selectors, style in _rules(sheet, is_linked):
                with suppress(cssselect2.SelectorError):
                    for selector in cssselect2.compile_selector_list(selectors):
                        matcher.add_selector(selector, style)
    waiting = [(cssselect2.ElementWrapper.from_html_root(top), 0) for top in root]
    while waiting:
        wrapper, depth = waiting.pop()
        if found := [style for *_, pseudo, style in matcher.match(wrapper) if not pseudo]:
            yield (
                wrapper.etree_element,
                Style(*({k: v for each in found for k, v in each[at].items()} for at in (0, 1))),
            )
        waiting += [(child, depth + 1) for child in wrapper.iter_children()] if depth < _MOST_DEPTH else []


def _without_idle_rules(sheet: str, names: set[str]) -> str:
    """Parsing is slow, and most rules set nothing that matters here, or name a class that the page has not."""

    def kept(rule: re.Match[str]) -> str:
        is_used = re.search(r"[(\[\\@]", rule[1]) or any(
            names.issuperset(_NAMED.findall(s)) for s in rule[1].split(",")
        )
        return rule[0] if is_used and _TELLING.search(rule[2]) else ""

    return _INNERMOST_RULE.sub(kept, re.sub(r"/\*.*?(\*/|\Z)", "", sheet, flags=re.DOTALL))


def _rules(content: Any, is_linked: bool, selectors: str = "") -> Iterator[tuple[str, Style]]:
    """The rules of a sheet, or of the block that holds for `selectors`."""
    import tinycss2

    nodes = tinycss2.parse_blocks_contents(content, True, True)
    if selectors and any(style := _style(nodes)):
        if not _BY_A_CLICK.search(selectors):
            # What a site's general sheets hide is mostly shown by a script, unless they insist.
            yield selectors, Style(_shown(style.ordinary, _OF_LINKED_SHEETS), style.important) if is_linked else style
        elif shown := _shown(style.ordinary | style.important, ("display", "visibility")):
            for selector in selectors.split(","):
                if not _BY_A_CLICK.search(last := re.split(r"[\s>+~]", selector.strip())[-1]) and _NAMED.search(last):
                    yield last, Style({}, shown)
    for node in nodes:
        if node.type == "qualified-rule" and not selectors:
            yield from _rules(node.content, is_linked, tinycss2.serialize(node.prelude))
        elif node.type == "at-rule" and node.content and _holds_here(node):
            yield from _rules(node.content, is_linked, selectors)


def _holds_here(rule: Any) -> bool:
    condition = "".join(token.serialize() for token in rule.prelude)
    return rule.lower_at_keyword in ("media", "layer", "supports") and not _OTHER_SCREENS.search(condition)


def _shown(declared: Declared, kept: Sequence[str]) -> Declared:
    """The declarations of those properties that hide nothing."""
    return {
        name: value
        for name, value in declared.items()
        if name in kept and (name, value) not in (("display", "none"), ("visibility", "hidden"))
    }


@lru_cache(maxsize=1024)
def _inline(written: str) -> Style:
    if not _TELLING.search(written):
        return Style({}, {})
    import tinycss2

    return _style(tinycss2.parse_blocks_contents(written, True, True))


def _style(nodes: Sequence[Any]) -> Style:
    style = Style({}, {})
    for each in (node for node in nodes if node.type == "declaration"):
        if re.fullmatch(
            _PROPERTIES, name := _LONG_FORM.sub(lambda found: found[found.lastindex or 0], each.lower_name)
        ):
            words = (token.serialize() for token in each.value if token.type in ("ident", "number", "dimension"))
            style[each.important][name] = " ".join(words).lower()
    return style
