"""What a page's styles do to each element: hide it, strike it out, raise it, or number its items."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

Declared = dict[str, str]

_MARK_OF_TAG = {"sup": "sup", "sub": "sub", "s": "struck", "strike": "struck", "del": "struck", "ins": "inserted"}
_PROPERTIES = re.compile("display|visibility|opacity|font-size|left|text-indent|vertical-align|transform|animation")
_SHORTHANDS = {"text-decoration-line": "text-decoration", "list-style-type": "list-style"}
_ANY_PROPERTY = re.compile(rf"(?<![\w-])({_PROPERTIES.pattern}|text-decoration|list-style)", re.IGNORECASE)
_INNERMOST_RULE = re.compile(r"(?<![^{}])([^{}]*)\{([^{}]*)\}")
_NAMED = re.compile(r"[.#]([\w-]+)")
_MAY_MATTER = re.compile(
    r"display\s*:\s*none|visibility|line-through|align\s*:\s*su|alpha|latin|roman\s*[;}]|cjk|chinese|-\d{4}|"
    r"(opacity|font-size)\s*:\s*0[a-z]*\s*[;}!]",
    re.IGNORECASE,
)
_OTHER_SCREENS = re.compile(r"^(?!.*screen).*print|max-(device-)?width|<|prefers|portrait|speech", re.IGNORECASE)
_NUMERALS = {"lower-(alpha|latin)": "a", "upper-(alpha|latin)": "A", "lower-roman": "i", "upper-roman": "I"}
_NUMERALS |= {"cjk|chinese": "一", "decimal": "1"}
_MOST_DEPTH = 150  # matching a selector recurses through an element's ancestors


class Look(NamedTuple):
    marks: frozenset[str] = frozenset()
    numerals: str = ""  # of a list, as in its `type`


def looks_in(root: Element, linked_sheets: Sequence[str] = ()) -> dict[Element, Look]:
    """Of the elements that are not plain, on a wide screen."""
    own = [each.text or "" for each in root.iter("style") if not _OTHER_SCREENS.search(each.get("media", ""))]
    names = (
        {name for each in root.iter() for name in (*each.get("class", "").split(), each.get("id", ""))}
        if own
        else set()
    )
    sheets = [*linked_sheets, *(_without_idle_rules(each, names) for each in own)]
    by_rule = dict(_matched(root, sheets)) if any(map(_MAY_MATTER.search, sheets)) else {}
    looks = {}
    for element in root.iter():
        if element.attrib or element in by_rule or element.tag in _MARK_OF_TAG or element.tag == "dialog":
            ordinary, important = by_rule.get(element, ({}, {}))
            inline, inline_important = _inline(style) if (style := element.get("style")) else ({}, {})
            if any(look := _look(element, ordinary | inline | important | inline_important)):
                looks[element] = look
    return looks


def _without_idle_rules(sheet: str, names: set[str]) -> str:
    """Parsing is slow, and most rules set nothing that matters here, or name a class that the page has not."""

    def may_apply(selector: str) -> bool:
        return names.issuperset(_NAMED.findall(selector))

    def kept(rule: re.Match[str]) -> str:
        is_used = re.search(r"[(\[\\@]", rule[1]) or any(map(may_apply, rule[1].split(",")))
        return rule[0] if is_used and _ANY_PROPERTY.search(rule[2]) else ""

    return _INNERMOST_RULE.sub(kept, re.sub(r"/\*.*?(\*/|\Z)", "", sheet, flags=re.DOTALL))


def _look(element: Element, style: Declared) -> Look:
    marks = {_MARK_OF_TAG.get(element.tag, ""), {"super": "sup", "sub": "sub"}.get(style.get("vertical-align", ""), "")}
    if "line-through" in style.get("text-decoration", "") or "line-through" in element.get("class", ""):
        marks.add("struck")
    if _is_hidden(element, style):
        marks.add("hidden")
    listed = style.get("list-style")
    numerals = next((kind for name, kind in _NUMERALS.items() if re.search(name, listed)), "") if listed else ""
    return Look(frozenset(marks - {""}), numerals)


def _is_hidden(element: Element, style: Declared) -> bool:
    is_closed = "hidden" in element.attrib or (element.tag == "dialog" and "open" not in element.attrib)
    if style.get("display", "none" if is_closed else "") == "none" or style.get("visibility") in ("hidden", "collapse"):
        return True
    # A box of size 0 gives its children a size of their own, and what is transparent and moves is fading in.
    if not style or len(element) or "transform" in style or "animation" in style:
        return False
    is_off_the_page = any(re.match(r"-\d{4}", style.get(name, "")) for name in ("left", "text-indent"))
    return is_off_the_page or any(re.fullmatch("0[a-z]*", style.get(name, "")) for name in ("opacity", "font-size"))


def _matched(root: Element, sheets: Sequence[str]) -> Iterator[tuple[Element, tuple[Declared, Declared]]]:
    import cssselect2
    import tinycss2

    matcher = cssselect2.Matcher()
    for rule in (rule for sheet in sheets for rule in _rules(tinycss2.parse_stylesheet(sheet, True, True))):
        with suppress(cssselect2.SelectorError, RecursionError):
            # ~ and :has take time by the square of the page.
            if any(declared := _declared(rule.content)) and not re.search("~|:has", tinycss2.serialize(rule.prelude)):
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    matcher.add_selector(selector, declared)
    waiting = [(cssselect2.ElementWrapper.from_html_root(top), 0) for top in root]
    while waiting:
        wrapper, depth = waiting.pop()
        if found := [declared for *_, pseudo, declared in matcher.match(wrapper) if not pseudo]:
            ordinary, important = ({k: v for each in found for k, v in each[at].items()} for at in (0, 1))
            yield wrapper.etree_element, (ordinary, important)
        waiting += [(child, depth + 1) for child in wrapper.iter_children()] if depth < _MOST_DEPTH else []


def _rules(nodes: Sequence[Any]) -> Iterator[Any]:
    import tinycss2

    for node in nodes:
        if node.type == "qualified-rule":
            yield node
        elif node.type == "at-rule" and node.lower_at_keyword in ("media", "layer"):
            with suppress(RecursionError):
                if node.content and not _OTHER_SCREENS.search(tinycss2.serialize(node.prelude)):
                    yield from _rules(tinycss2.parse_rule_list(node.content, True, True))


@lru_cache(maxsize=1024)
def _inline(style: str) -> tuple[Declared, Declared]:
    return (
        _declared(style)
        if re.search("display|-through|decimal", style) or _MAY_MATTER.search(f"{style};")
        else ({}, {})
    )


def _declared(content: Any) -> tuple[Declared, Declared]:
    """The declarations that matter here: the ordinary ones, and the !important."""
    import tinycss2

    found: tuple[Declared, Declared] = {}, {}
    for each in tinycss2.parse_declaration_list(content, True, True):
        name = _SHORTHANDS.get(each.lower_name, each.lower_name) if each.type == "declaration" else ""
        if name in _SHORTHANDS.values() or _PROPERTIES.fullmatch(name):
            words = (token.serialize() for token in each.value if token.type in ("ident", "number", "dimension"))
            found[each.important][name] = " ".join(words).lower()
    return found
