"""Puts a message into Chinese where it is shown.

The log holds messages in English, with their values filled in. So each is first known by its form in the catalogue.
"""

import os
import re
from functools import cache

from longrein.core.words import catalogue

_LONGEST = 3000  # anything longer is no message of ours
_MOST_SENTENCES = 4
_BETWEEN = re.compile(r"(?<=[.?]) (?=\S)")
_LEAD = re.compile(r"[A-Za-z ]+: ")  # such as "error: "
_VALUE = r"((?:(?![.?] ).)*?)"  # within one sentence


def speaks_chinese() -> bool:
    locale = next(filter(None, map(os.environ.get, ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))), "")
    return locale.lower().startswith("zh")


def spoken(text: str) -> str:
    """The text in the locale's language. What the catalogue lacks stays in English."""
    return in_chinese(text) if speaks_chinese() else text


def in_chinese(text: str) -> str:
    if len(text) > _LONGEST:
        return text
    if " · " in text:
        return " · ".join(map(in_chinese, text.split(" · ")))
    sentences, said = _BETWEEN.split(text), list[str]()
    while sentences:  # an entry may be of several sentences, and the longest that fits is taken
        counts = range(min(len(sentences), _MOST_SENTENCES), 0, -1)
        tries = ((count, _looked_up(" ".join(sentences[:count]))) for count in counts)
        count, chinese = next((each for each in tries if each[1]), (1, sentences[0]))
        said.append(str(chinese))
        del sentences[:count]
    return " ".join(said).replace("。 ", "。")


def _looked_up(text: str) -> str | None:
    if text in _by_english():
        return _by_english()[text]
    if (lead := _LEAD.match(text)) and (chinese := _by_english().get(f"{lead[0]}{{}}")):
        return chinese.format(in_chinese(text[lead.end() :]))
    for parts, chinese in _templates():
        is_a_label = text.endswith(".") and not parts[-1].endswith(".")  # "Change {}" is no sentence
        may_fit = not is_a_label and all(part in text for part in parts)
        if may_fit and (found := re.fullmatch(_VALUE.join(map(re.escape, parts)), text)):
            # A value with a space may be a clause of ours. One with none is a name or a figure.
            return chinese.format(*(in_chinese(value) if " " in value else value for value in found.groups()))
    name, _, said = text.partition(": ")  # a note on a file or a column
    is_a_note = said.endswith(".") and not _BETWEEN.search(text)
    note = is_a_note and (_looked_up(said) or _looked_up(said[:-1]))
    return f"{name}：{note.rstrip('。')}。" if note else None


@cache
def _by_english() -> dict[str, str]:
    return dict(catalogue().values())


@cache
def _templates() -> list[tuple[list[str], str]]:
    """The messages that have values. Those that start with words come first, then the longest, as they say most."""
    ordered = sorted(_by_english(), key=lambda english: (english.startswith("{}"), -len(english)))
    return [(english.split("{}"), _by_english()[english]) for english in ordered if "{}" in english]
