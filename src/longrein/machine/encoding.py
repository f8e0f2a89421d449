"""Turns bytes into text, whichever encoding people saved it in."""

import os
import re
from pathlib import Path
from typing import Annotated

from longrein.core.errors import ConfigError, ToolError
from longrein.core.words import say
from longrein.machine.text import well_formed

# No other code page of single bytes: with one to choose, chardet takes a column of £ or é for Russian or Thai.
LEGACY_ENCODINGS = ("gb18030", "cp950", "cp932", "cp949", "cp1252")
Encoding = Annotated[str, "Only if the text came out garbled, such as gbk"]  # as a tool's parameter

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ASCII_LINES = re.compile(rb"(?m)^[\t-~]+(?=\n|\Z)")
_CONTROLS_AS_SPACES = bytes(32 if 0 < byte < 9 or 13 < byte < 32 else byte for byte in range(256))
_AS_WRITTEN = {"ascii": "utf-8", "big5hkscs": "cp950"}  # chardet has one name for every Big5, and Windows writes this


def encoding_of(data: bytes, declared: str | None = None) -> str | None:
    """The encoding, or None if it is not text. A `declared` one is the only legacy encoding that is considered."""
    import chardet
    from chardet.registry import lookup_encoding

    label = lookup_encoding(declared or "") or "utf-8"
    candidates = [*_UNICODE, *(LEGACY_ENCODINGS if label in _UNICODE else [label])]
    # Plain ASCII says nothing, and would drown a log's few Chinese lines. Its colours would look like binary data.
    unpadded = data.rstrip(b"\0")
    sample = data if b"\0" in unpadded else _ASCII_LINES.sub(b"", unpadded.translate(_CONTROLS_AS_SPACES))
    otherwise = "utf-8" if label in _UNICODE else label
    guess = chardet.detect(sample, include_encodings=candidates, no_match_encoding=otherwise, compat_names=False)
    found = guess["encoding"]
    return found and _AS_WRITTEN.get(found, found)


def checked_encoding(name: str) -> str:
    """An encoding that a user or a model has named. Raises `ToolError`."""
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        raise ToolError(f"There is no encoding {name!r}. Some are: utf-8, {', '.join(LEGACY_ENCODINGS)}.") from None
    return name


def assumption(encoding: str | None) -> str:
    """What a result says of an encoding that was inferred: nothing, unless it is a legacy one."""
    return say("assumed-encoding", encoding) if encoding in LEGACY_ENCODINGS else ""


def as_text(data: bytes, declared: str | None = None) -> str:
    """The text with its own line ends, even if it looks binary. What cannot be read becomes U+FFFD."""
    return data.decode(encoding_of(data, declared) or "utf-8", "replace")


def decode(data: bytes, declared: str | None = None) -> str | None:
    """The text, with LF line ends and no BOM, or None if it is not text."""
    if (encoding := encoding_of(data, declared)) is None:
        return None
    return data.decode(encoding, "replace").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, most_bytes: int) -> str:
    """Reads a file of the user's settings, cases or code. Raises `ConfigError`."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise ConfigError(say("cannot-read", path, error.strerror)) from error
    if len(data) > most_bytes:
        raise ConfigError(f"{path} is over {most_bytes // 10**6} MB, the limit for such a file.")
    if (content := decode(data)) is None:
        raise ConfigError(f"{path} is not a text file. Save it as UTF-8.")
    return content.rstrip("\x1a\0")  # DOS's end mark, and padding


def os_text(value: str) -> str:
    """Decodes an argument or a file's name, which arrives as escaped bytes if it is not in the system's encoding."""
    if well_formed(value) == value:
        return value
    return as_text(os.fsencode(value))
