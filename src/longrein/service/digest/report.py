"""The digest as Markdown, in which whatever came from a source or a model stays text."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal, get_args
from urllib.parse import quote

from msgspec import Struct

from longrein.service.digest.items import is_address

Importance = Literal["low", "normal", "high"]

SKIPPED = "skip"
_ENGLISH = ("Digest", "Nothing new.", "Not covered", "Left out by your rules", "only its start and end were read")
_CHINESE = ("每日摘要", "没有新内容。", "未能处理", "按规则略过", "只读了开头和结尾")


class DigestEntry(Struct, frozen=True):
    title: str
    link: str
    origin: str
    summary: str
    category: str
    date: str = ""
    importance: Importance = "normal"
    is_partial: bool = False

    @property
    def rank(self) -> int:
        return get_args(Importance).index(self.importance)


def report_text(
    day: date, entries: Sequence[DigestEntry], failures: Mapping[str, str], to_root: str, chinese: bool
) -> str:
    """The report, with what matters most first. `to_root` leads from the report's folder to the workspace."""
    heading, nothing, not_covered, left_out, partial = _CHINESE if chinese else _ENGLISH
    sections: dict[str, list[DigestEntry]] = {}
    for entry in sorted(entries, key=lambda entry: (entry.rank, entry.date), reverse=True):
        sections.setdefault(entry.category.casefold(), []).append(entry)
    skipped = sections.pop(SKIPPED, [])
    parts = [f"# {heading} {day}"]
    if not entries:
        parts.append(nothing)
    for section in sorted(sections.values(), key=lambda section: (section[0].rank, len(section)), reverse=True):
        lines = []
        for entry in section:
            facts = ", ".join(filter(None, [entry.origin, entry.date, partial if entry.is_partial else ""]))
            lines.append(f"- **{_linked(entry, to_root)}** ({_text(facts)})  \n  {_text(entry.summary)}")
        parts += [f"## {_text(section[0].category)}", "\n".join(lines)]
    if skipped:
        parts += [f"## {left_out}", "\n".join(f"- {_linked(entry, to_root)}" for entry in skipped)]
    if failures:
        parts += [f"## {not_covered}", "\n".join(f"- {_text(what)}: {_text(why)}" for what, why in failures.items())]
    return "\n\n".join(parts) + "\n"


def _linked(entry: DigestEntry, to_root: str) -> str:
    if not entry.link:
        return _text(entry.title)
    target = quote(entry.link, "%/:?#@!$&'*+,;=~") if is_address(entry.link) else quote(to_root + entry.link)
    return f"[{_text(entry.title)}]({target})"


def _text(text: str) -> str:
    line = " ".join("".join(letter for letter in text if letter.isprintable() or letter.isspace()).split())
    return re.sub(r"[\\`*\[\]<>|]|(?<!\w)_|_(?!\w)|^[-+#]|&(?=#?\w+;)", r"\\\g<0>", line)
