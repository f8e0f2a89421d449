"""What the courier needs of each kind of place, and what all chats have in common."""

import json
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from longrein.core.errors import LongreinError
from longrein.core.words import say
from longrein.machine.language import in_chinese
from longrein.store.outbox import File, Letter

_BREAKS = ("\n\n", "\n", "。", ". ", " ")
_FENCE = re.compile(r"(?m)^ {0,3}(`{3,40})[^`\n]*$")
_FENCE_ROOM = 100
# What a chat would take for a mention, a tag, or a picture to fetch from wherever a document has told the model to.
_LIVE_MARKUP = re.compile(r"<(?=[@/]|(?:at|a|img|font|link|person)\b)|!(?=\[)", re.IGNORECASE)


class ChannelError(LongreinError):
    """A channel refused, or could not be reached. One that `may_pass` is worth another try, after `wait` seconds."""

    def __init__(self, message: str, may_pass: bool = False, wait: float = 0, code: object = None) -> None:
        super().__init__(message)
        self.may_pass, self.wait, self.code = may_pass, wait, code


class Step(NamedTuple):
    """One message. It is given a key that is the same at each try, for a channel that can tell a repeat by that."""

    send: Callable[[str], None]
    file: str = ""  # the name of the one that it carries


class Rate(NamedTuple):
    messages: int
    seconds: float


class Sender(ABC):
    @abstractmethod
    def steps(self, address: str, letter: Letter) -> list[Step]:
        """The messages that make up the letter. They are the same each time, so that a retry repeats none."""

    def rate(self, address: str) -> Rate:
        return Rate(5, 1)


class ChatSender(Sender):
    """Sends a letter as pieces of text, and then its files."""

    longest: int  # of a message, as `size` counts
    largest_file = 0  # in bytes

    def size(self, text: str) -> int:
        """The bytes that the text takes at most, which is as JSON within JSON."""
        return len(json.dumps(json.dumps(text, ensure_ascii=False), ensure_ascii=False).encode())

    @abstractmethod
    def send_text(self, address: str, text: str, key: str) -> None: ...

    def send_file(self, address: str, file: File, key: str) -> None:
        raise NotImplementedError

    def send_choice(self, address: str, letter: Letter, key: str) -> None:
        """Offers buttons for the letter's approval, if the channel has any. Its text says what to type instead."""

    def inert(self, text: str) -> str:
        return _LIVE_MARKUP.sub("\\g<0>\u200b", text)

    def steps(self, address: str, letter: Letter) -> list[Step]:
        text, files = within(letter, self.largest_file)
        pieces = split(self.inert(text), self.longest, self.size)
        steps = [Step(partial(self.send_text, address, piece)) for piece in pieces]
        steps += [Step(partial(self.send_file, address, file), file.name) for file in files]
        return [*steps, Step(partial(self.send_choice, address, letter))] if letter.approval else steps


def worded(letter: Letter, text: str) -> str:
    """One of Longrein's own messages, in the letter's language."""
    return in_chinese(text) if letter.is_in_chinese else text


def choices(letter: Letter) -> list[tuple[str, str]]:
    """Each button's label, and what a press of it says."""
    return [
        (worded(letter, say("chat-approve")), f"yes {letter.approval}"),
        (worded(letter, say("chat-deny")), f"no {letter.approval}"),
    ]


def within(letter: Letter, largest: int, in_all: bool = False) -> tuple[str, list[File]]:
    """The files that a channel can carry, and the text with a line on each that it cannot."""
    lines, files, room = [letter.text], [], largest
    for file in letter.files:
        if 0 < len(file.data) <= room:
            files.append(file)
            room -= len(file.data) * in_all
        elif not file.data:
            lines.append(worded(letter, say("file-missing-empty", file.name)))
        elif largest:
            lines.append(worded(letter, say("file-missing-large", file.name, largest // 10**6)))
        else:
            lines.append(worded(letter, say("file-missing-here", file.name)))
    return "\n\n".join(lines), files


def split(text: str, longest: int, size: Callable[[str], int]) -> Iterator[str]:
    """The text in pieces that fit, cut between paragraphs or sentences where it can be. Code stays fenced in each."""
    start, fence = 0, ""
    while start < len(text):
        piece = text[start : start + longest + 1]
        if size(piece) > longest - _FENCE_ROOM * bool(fence):
            piece = _start_of(piece, longest - _FENCE_ROOM, size)
        start += len(piece)
        opening = f"{fence}\n" if fence else ""
        for found in _FENCE.finditer(piece):
            if not fence:
                fence = found[1]
            elif found[0].strip().startswith(fence) and not found[0].strip("` "):
                fence = ""
        if piece.strip():
            yield opening + piece + (f"\n{fence}" if fence and start < len(text) else "")


def _start_of(text: str, longest: int, size: Callable[[str], int]) -> str:
    most = bisect_right(range(1, len(text) + 1), longest, key=lambda length: size(text[:length]))
    ends = (text.rfind(mark, most // 2, most) + len(mark) for mark in _BREAKS)
    return text[: next((end for end in ends if end > most // 2), most)]
