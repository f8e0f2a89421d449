"""What its tag and its style do to each element: hide it, strike it out, raise it, set it apart or number its items."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from longrein.formats.html.cascade import Declared, styles_in

_MARK_OF_TAG = {"sup": "sup", "sub": "sub", "s": "struck", "strike": "struck", "del": "struck", "ins": "inserted"}
_NUMERALS = {"lower-(alpha|latin)": "a", "upper-(alpha|latin)": "A", "lower-roman": "i", "upper-roman": "I"}
_NUMERALS |= {"cjk|chinese": "一", "decimal": "1", "^none": "none"}
_BOXES = ("block", "flex", "grid", "table", "list")
_STRIKING_CLASSES = {"line-through", "text-decoration-line-through"}  # Tailwind's and Bootstrap's


class Look(NamedTuple):
    marks: frozenset[str] = frozenset()
    numerals: str = ""  # of a list, as in its `type`; or "none"
    is_apart: bool = False  # it is a box of its own, whatever its tag


def looks_in(root: Element, linked_sheets: Sequence[str] = ()) -> dict[Element, Look]:
    """The looks of the elements that are not plain."""
    styles, looks = styles_in(root, linked_sheets), {}
    laying_out = (each for each, style in styles.items() if re.search("flex|grid", style.get("display", "")))
    boxes, holding_shown = {child for parent in laying_out for child in parent}, _holding_shown(root, styles)
    for element in root.iter():
        if element.attrib or element in styles or element in boxes or element.tag in (*_MARK_OF_TAG, "dialog"):
            style = styles.get(element, {})
            marks = _marks(element, style, element in holding_shown)
            numerals = _numerals(style["list-style"]) if "list-style" in style else ""
            is_apart = element in boxes or style.get("display", "").startswith(_BOXES)
            if marks or numerals or is_apart:
                looks[element] = Look(marks, numerals, is_apart)
    return looks


def _holding_shown(root: Element, styles: dict[Element, Declared]) -> set[Element]:
    """The elements that are made visible by name, and all that hold one."""
    found = {each for each, style in styles.items() if style.get("visibility") == "visible"}
    for element in reversed(list(root.iter())) if found else ():
        if any(child in found for child in element):
            found.add(element)
    return found


def _numerals(list_style: str) -> str:
    return next((kind for name, kind in _NUMERALS.items() if re.search(name, list_style)), "")


def _marks(element: Element, style: Declared, holds_shown: bool) -> frozenset[str]:
    marks = {_MARK_OF_TAG.get(element.tag, ""), {"super": "sup", "sub": "sub"}.get(style.get("vertical-align", ""), "")}
    classes = element.get("class", "").split()
    if "line-through" in style.get("text-decoration", "") or _STRIKING_CLASSES.intersection(classes):
        marks.add("struck")
    is_closed = "hidden" in element.attrib or (element.tag == "dialog" and "open" not in element.attrib)
    is_invisible = style.get("visibility") in ("hidden", "collapse") and not holds_shown
    is_undisplayed = style.get("display", "none" if is_closed else "") == "none"
    if is_undisplayed or is_invisible or (style and _is_out_of_sight(element, style)):
        marks.add("hidden")
    return frozenset(marks - {""})


def _is_out_of_sight(element: Element, style: Declared) -> bool:
    """Whether a style hides an element. One that only fades in, or leaves letters' size to its children, does not."""

    def is_zero(*names: str) -> bool:
        return any(re.fullmatch("0[a-z]*", style.get(name, "")) for name in names)

    if style.keys() & {"transform", "animation", "transition"}:
        return False
    is_off_the_page = any(re.match(r"-\d{4}", style.get(name, "")) for name in ("left", "text-indent"))
    is_flat = is_zero("height", "max-height") and style.get("overflow") == "hidden" and "padding-bottom" not in style
    return is_off_the_page or is_flat or is_zero("opacity") or (is_zero("font-size") and not len(element))
