"""How a page, a paragraph or a border looks, once its styles have had their say. Lengths are in points."""

import re
from collections.abc import Sequence

from longrein.core.messages import Json
from longrein.formats.package import Element, W, find
from longrein.formats.word.package import OFF, integer

Holders = Sequence[Element]  # of properties, the one that decides first

TWIPS = 20  # in a point
SIDES = ("top", "left", "bottom", "right")
_LINE, _CHINESE_LINE = 1.22, 1.4  # times the font's size


def first_setting(holders: Holders, path: str, attribute: str = "val") -> str | None:
    """The first value that a holder gives. It is empty for a switch that is just there."""
    for holder in holders:
        if (found := find(holder, path)) is not None and (attribute == "val" or W + attribute in found.attrib):
            return str(found.get(W + attribute, ""))
    return None


def is_set(holders: Holders, path: str) -> bool:
    return first_setting(holders, path) not in (None, *OFF)


def colour_of(code: str | None) -> str:
    return code if code and re.fullmatch("[0-9A-Fa-f]{6}", code) else ""


def border_of(holders: Holders, path: str) -> Json | None:
    if first_setting(holders, path) in (None, "nil", "none"):
        return None
    colour = colour_of(first_setting(holders, path, "color")) or "000000"
    return {"width": max(integer(first_setting(holders, path, "sz")), 2) / 8, "colour": colour}


def page_of(section: Element) -> dict[str, float]:
    usual = {"top": 1440, "left": 1440, "bottom": 1440, "right": 1440, "header": 720, "footer": 720}
    lengths = {name: abs(integer(first_setting((section,), "pgMar", name), each)) for name, each in usual.items()}
    lengths |= {
        "width": integer(first_setting((section,), "pgSz", "w"), 11906),
        "height": integer(first_setting((section,), "pgSz", "h"), 16838),
    }
    return {name: length / TWIPS for name, length in lengths.items()}


def look_of_paragraph(holders: Holders, size: float, is_in_chinese: bool) -> Json:
    def length(name: str, attribute: str) -> float:
        characters = integer(first_setting(holders, f"pPr/{name}", f"{attribute}Chars")) if name == "ind" else 0
        return characters * size / 100 or integer(first_setting(holders, f"pPr/{name}", attribute)) / TWIPS

    natural, rule = (
        size * (_CHINESE_LINE if is_in_chinese else _LINE),
        first_setting(holders, "pPr/spacing", "lineRule"),
    )
    line = length("spacing", "line")
    height = line if rule == "exact" else max(line, natural) if rule == "atLeast" else natural * (line / 12 or 1)
    align = first_setting(holders, "pPr/jc") or "left"
    return {
        "kind": "paragraph",
        "size": size,
        "height": height,
        "align": {"end": "right", "distribute": "both"}.get(align, align),
        "before": length("spacing", "before"),
        "after": length("spacing", "after"),
        "left": length("ind", "left") or length("ind", "start"),
        "right": length("ind", "right"),
        "first": -length("ind", "hanging") or length("ind", "firstLine"),
        "keeps": is_set(holders, "pPr/keepNext"),
        "fill": colour_of(first_setting(holders, "pPr/shd", "fill")),
        "borders": {side: border for side in SIDES if (border := border_of(holders, f"pPr/pBdr/{side}"))},
    }
