"""Follows which clause the text is in, from the numbers that paragraphs start with, automatic or typed."""

import re

from longrein.formats.numerals import number_of

CHINESE = "[零〇一二三四五六七八九十百千]{1,7}"
NAMED = re.compile(
    rf"第\s*(\d{{1,4}}(?:\.\d{{1,3}})*|{CHINESE})\s*[条條](?![的所规中])"
    r"|(?i:article|clause|section|§)\s*(\d{1,4}(?:\.\d{1,3})*)(?!\.?\d|\s+[a-z])"
)
# Not an amount or a date, such as 3.5 million, 1.5倍 or 2024.3.1.
DOTTED = re.compile(r"([1-9]\d?(?:[.．]\d{1,2})+)(?![.．]?\d|\s*(?:[a-z%％倍万亿元米吨]|个月|小时|公[斤里]))")
AUTOMATIC = re.compile(r"(\d{1,4}(?:[.．]\d{1,4})*)[.．、]?$")
PLAIN = re.compile(rf"(\d{{1,3}})[.．、](?!\d)|({CHINESE})[、.．]")
DIVISION = re.compile(rf"第\s*(?:\d+|{CHINESE})\s*(?:[章节節编]|部分)|附[件录錄]\s*(?:\d|{CHINESE}|[:：]|$)")


class Clauses:
    def __init__(self) -> None:
        self._number = ""
        self._series = ""  # how the top-level clauses are numbered, to tell them from a list inside one
        self._level = 0

    @property
    def place(self) -> str:
        return f"clause {self._number}" if self._number else ""

    def enter(self, text: str, label: str, series: str, level: int) -> None:
        """Takes in the next paragraph: its text, automatic number, that number's series, and its heading level."""
        start = f"{label} {text}".strip()
        automatic = AUTOMATIC.match(label)
        if named := NAMED.match(label) or NAMED.match(start):
            self._begin(named[1] or named[2], "named", level)
        elif automatic and not automatic[1].isdecimal():
            self._begin(automatic[1], self._series, level)
        elif dotted := DOTTED.match(start):
            self._begin(dotted[1], self._series, level)
        elif plain := automatic or PLAIN.match(start):
            number = plain[1] or plain[2]
            series = series or ("digits" if plain[1] else "Chinese")
            is_next = number_of(number) == number_of(self._number.partition(".")[0] or "0") + 1
            is_top = series == self._series or (is_next and not self._series)
            if not self._number or is_top or self._is_ended_by(level):
                self._begin(number, series, level)
        elif DIVISION.match(start) or self._is_ended_by(level):
            self._number = self._series = ""

    def _is_ended_by(self, level: int) -> bool:
        return level > 0 and (not self._level or level <= self._level)

    def _begin(self, number: str, series: str, level: int) -> None:
        self._number = ".".join(str(number_of(part)) for part in re.split("[.．]", number))
        self._series = series
        self._level = level
