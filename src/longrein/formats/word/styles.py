"""The properties that a paragraph or a run has, directly or through its styles."""

import re

from longrein.formats.package import Element, W, find, value
from longrein.formats.word.package import Package, integer, is_on

HEADING_NAME = re.compile(r"(?:heading|标题|標題|見出し)\s*([1-9])|([一二三四五])级标题", re.IGNORECASE)
TITLE_NAMES = ("title", "标题", "標題")


class Styles:
    def __init__(self, package: Package) -> None:
        self._styles = {style.get(W + "styleId"): style for style in package.children("styles", "style")}
        defaults = (key for key, style in self._styles.items() if _is_default(style))
        self._default = next(defaults, "")
        self._chains: dict[str, list[Element]] = {}

    def chain(self, style_id: str) -> list[Element]:
        """A style and those that it is based on, nearest first."""
        if style_id not in self._chains:
            chain: list[Element] = []
            style = self._styles.get(style_id)
            while style is not None and style not in chain:
                chain.append(style)
                style = self._styles.get(value(style, "basedOn"))
            self._chains[style_id] = chain
        return self._chains[style_id]

    def of_paragraph(self, paragraph: Element) -> list[Element]:
        return self.chain(value(paragraph, "pPr/pStyle", self._default))

    def of_run(self, run: Element, paragraph_styles: list[Element]) -> dict[str, Element]:
        """For each property of a run, the `rPr` that decides it."""
        deciding = {}
        for holder in reversed([run, *self.chain(value(run, "rPr/rStyle")), *paragraph_styles]):
            for properties in holder.iterchildren(W + "rPr"):
                for each in properties.iterchildren(W + "*"):
                    deciding[each.tag.removeprefix(W)] = properties
        return deciding

    def heading_level(self, paragraph: Element) -> int:
        """The paragraph's level as a heading: from 1, or 0 for body text."""
        for holder in [paragraph, *self.of_paragraph(paragraph)]:
            if outline := value(holder, "pPr/outlineLvl"):
                return integer(outline) + 1 if 0 <= integer(outline) < 9 else 0
            if level := _level_by_name(value(holder, "name")):
                return level
        style_id = value(paragraph, "pPr/pStyle")
        return 0 if style_id in self._styles else _level_by_name(style_id)

    def is_title(self, paragraph: Element) -> bool:
        return any(value(style, "name").lower() in TITLE_NAMES for style in self.of_paragraph(paragraph)[:1])


def look_of(deciding: dict[str, Element]) -> tuple[str, ...]:
    """What changes the meaning of a run's text, outermost first."""
    look = []
    if is_on(deciding.get("vanish"), "vanish"):
        look.append("hidden")
    if is_on(deciding.get("strike"), "strike") or is_on(deciding.get("dstrike"), "dstrike"):
        look.append("struck")
    if (script := value(deciding.get("vertAlign"), "vertAlign")) in ("superscript", "subscript"):
        look.append(script)
    return tuple(look)


def font_of(properties: Element) -> str:
    fonts = find(properties, "rFonts")
    return "" if fonts is None else str(fonts.get(W + "ascii") or fonts.get(W + "hAnsi") or "")


def _is_default(style: Element) -> bool:
    return style.get(W + "type") == "paragraph" and style.get(W + "default") in ("1", "true", "on")


def _level_by_name(name: str) -> int:
    if match := HEADING_NAME.fullmatch(name):
        return int(match[1]) if match[1] else "一二三四五".index(match[2]) + 1
    return 1 if name.lower() in TITLE_NAMES else 0
