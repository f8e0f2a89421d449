"""Strikes out an .rtf file's deleted and hidden text, and makes labelled notes of its comments, headers and footers."""

import re
import struct
from contextlib import suppress

from longrein.formats.document import Block

# An escaped backslash is matched so that the letters after it are not taken for a control word.
_CONTROL = re.compile(rb"\\\\|(?:\\\*\s*)?\\(bin|deleted|v|ls|annotation|(?:head|foot)er[lrf]?)(?![a-zA-Z])(\d{0,9}) ?")


def prepared(data: bytes) -> tuple[bytes, list[Block]]:
    with suppress(UnicodeError):  # programs that fill a template write UTF-8, whatever code page it names
        data = data if rb"\bin" in data else re.sub(r"[^\0-\x7f]+", _escaped, data.decode()).encode()
    parts, done, has_labels = [], 0, rb"\listtext" in data
    while found := _CONTROL.search(data, done):
        word, number, end = found[1], found[2], found.end()
        parts.append(data[done : found.start()])
        if word in (b"deleted", b"v"):
            parts.append(rb"\strike%s " % number)
        elif word == b"ls" and has_labels:
            parts.append(rb"\ltrch ")  # with no list to count by, anydoc takes each label as it is shown
        elif word in (None, b"ls", b"bin"):
            end += int(number or 0) if word == b"bin" else 0
            parts.append(data[found.start() : end])
        else:
            parts.append(rb"\footnote [[%s]]" % (b"comment" if word == b"annotation" else word[:6]))
        done = end
    return b"".join([*parts, data[done:]]), []


def _escaped(text: re.Match[str]) -> str:
    return "{\\uc0" + "".join(f"\\u{unit} " for (unit,) in struct.iter_unpack("<h", text[0].encode("utf-16-le"))) + "}"
