"""Counts clauses and list items. A file does not hold their numbers: Word works them out as it shows them."""

import re
from collections import defaultdict

from longrein.formats.numerals import numeral
from longrein.formats.package import Element, W, find, value
from longrein.formats.word.package import Package, integer, is_on
from longrein.formats.word.styles import Styles, font_of
from longrein.formats.word.symbols import in_unicode


class Numbering:
    def __init__(self, package: Package, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get(W + "numId"): each for each in package.children("numbering", "num")}
        self._schemes = {each.get(W + "abstractNumId"): each for each in package.children("numbering", "abstractNum")}
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)  # lists of one scheme count together
        self._begun: set[tuple[str, int]] = set()
        self.last_level: Element = None  # that of the latest label, which has its indents

    def next_label(self, paragraph: Element) -> tuple[str, str]:
        """Counts a paragraph. Gives its number or bullet, and a name for its level of its list; or two empty texts."""
        holders = [paragraph, *self._styles.of_paragraph(paragraph)]
        list_id = next(filter(None, (value(each, "pPr/numPr/numId") for each in holders)), "")
        if list_id == "0" or (scheme := self._scheme(list_id)) is None:
            return "", ""
        levels = {integer(level.get(W + "ilvl")): level for level in scheme.iterchildren(W + "lvl")}
        restarts = {}
        for override in self._lists[list_id].iterchildren(W + "lvlOverride"):
            depth = integer(override.get(W + "ilvl"))
            if find(override, "lvl") is not None:
                levels[depth] = find(override, "lvl")
            if start := value(override, "startOverride"):
                restarts[depth] = integer(start)
        depth = _depth(holders, levels)
        if depth not in levels or not 0 <= depth <= 8:
            return "", ""

        def start_of(depth: int) -> int:
            return restarts.get(depth, integer(value(levels.get(depth), "start")))

        counts, self.last_level = self._counts[scheme], levels[depth]
        for each in range(depth + 1):
            if each in restarts and (list_id, each) not in self._begun:
                self._begun.add((list_id, each))
                counts.pop(each, None)
            if each not in counts:
                counts[each] = start_of(each)
            elif each == depth:
                counts[each] += 1
        for deeper in range(depth + 1, 9):
            if depth < integer(value(levels.get(deeper), "lvlRestart"), deeper):
                counts.pop(deeper, None)

        def written(match: re.Match[str]) -> str:
            each = int(match[1]) - 1
            form = _format(levels.get(each))
            if is_on(levels[depth], "isLgl") and form != "decimalZero":
                form = "decimal"
            return numeral(counts.get(each, start_of(each)), form)

        pattern = value(levels[depth], "lvlText")
        if _format(levels[depth]) == "bullet":
            bullet = in_unicode(pattern, font_of(find(levels[depth], "rPr"))).strip()
            return bullet if bullet in ("☐", "☑", "☒", "✓", "✗", "□") else "•", ""
        return re.sub("%([1-9])", written, pattern).strip(), f"{scheme.get(W + 'abstractNumId')}/{depth}"

    def _scheme(self, list_id: str) -> Element:
        scheme = self._schemes.get(value(self._lists.get(list_id), "abstractNumId"))
        for style in self._styles.chain(value(scheme, "numStyleLink"))[:1]:
            return self._schemes.get(value(self._lists.get(value(style, "pPr/numPr/numId")), "abstractNumId"))
        return scheme


def _depth(holders: list[Element], levels: dict[int, Element]) -> int:
    for holder in holders:
        for depth, level in levels.items():
            if holder.get(W + "styleId") and value(level, "pStyle") == holder.get(W + "styleId"):
                return depth
        if stated := value(holder, "pPr/numPr/ilvl"):
            return integer(stated)
    return 0


def _format(level: Element) -> str:
    if value(level, "AlternateContent/Choice/numFmt") == "custom":
        return value(level, "AlternateContent/Fallback/numFmt")
    return value(level, "numFmt")
