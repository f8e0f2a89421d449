"""A text file that can be changed without touching any byte outside the change."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.machine.encoding import checked_encoding, encoding_of

LINE_END = re.compile(r"\r\n|\r|\n")


class TextFile(Struct, frozen=True):
    name: str
    data: bytes
    mark: bytes  # the BOM, if it has one
    encoding: str
    text: str  # with its own line ends; a damaged byte is kept as an escape

    @classmethod
    def of(cls, name: str, data: bytes, given: str = "") -> "TextFile":
        encoding = codecs.lookup(checked_encoding(given)).name if given else encoding_of(data)
        if encoding is None:
            raise ToolError(f"{name} is not a text file, so it cannot be changed as one.")
        # The codecs that read a BOM would also write one before every piece, and in this machine's byte order.
        encoding = encoding.removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if data.startswith(b"\xff\xfe") else "-be"
        mark = b""
        if encoding.startswith("utf") and data.startswith("\ufeff".encode(encoding)):
            mark = "\ufeff".encode(encoding)
        try:
            return cls(name, data, mark, encoding, data[len(mark) :].decode(encoding, _errors(encoding)))
        except UnicodeError:
            raise ToolError(f"{name} is damaged: it is not whole {encoding} text.") from None

    def replaced(self, replacements: list[tuple[int, int, str]]) -> bytes:
        """The bytes with some new text in place of each span."""
        parts, position, offset = [self.mark], 0, len(self.mark)
        usual = _commonest_line_end(self.text) or "\n"
        for start, end, new in replacements:
            start, end, text = _narrowed(self.text, start, end, new, usual)
            # Only lengths are taken from re-encoding: Big5 and Shift JIS have two codes for some characters.
            kept = len(self._encoded(self.text[position:start]))
            parts += [self.data[offset : offset + kept], self._encoded(text)]
            position, offset = end, offset + kept + len(self._encoded(self.text[start:end]))
        return b"".join([*parts, self.data[offset:]])

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding, _errors(self.encoding))
        except UnicodeEncodeError as error:
            raise ToolError(
                f"{self.name} is saved as {self.encoding}, which has no {text[error.start]!r}. "
                "Use other characters, or write a new file."
            ) from None


def _narrowed(text: str, start: int, end: int, new: str, usual: str) -> tuple[int, int, str]:
    """The span and its new text without the lines that stay, so that a file with mixed line ends keeps each."""
    old = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text[start:end])
    line_end = _commonest_line_end(text[start:end]) or usual
    lines = re.findall(r"[^\n]*\n|[^\n]+", LINE_END.sub("\n", new))
    head, tail = shared_ends([LINE_END.sub("\n", line) for line in old], lines)
    middle = "".join(lines[head : len(lines) - tail]).replace("\n", line_end)
    return start + sum(map(len, old[:head])), end - sum(map(len, old[len(old) - tail :])), middle


def shared_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many lines are alike at the start, and how many of the rest at the end."""
    head = sum(takewhile(bool, map(eq, old, new)))
    return head, sum(takewhile(bool, map(eq, reversed(old[head:]), reversed(new[head:]))))


def _commonest_line_end(text: str) -> str:
    return next((end for end, _ in Counter(LINE_END.findall(text)).most_common(1)), "")


def _errors(encoding: str) -> str:
    return "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
