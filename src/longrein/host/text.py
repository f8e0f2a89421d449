"""Turns bytes into text, whichever encoding people saved it in, and tidies text."""

import io
import os
import re
import unicodedata
from pathlib import Path
from typing import BinaryIO

from longrein.core.errors import ConfigError

HAN = "\u3400-\u9fff"  # Chinese characters, as a range in a pattern
COMMON_ENCODINGS = ("gb18030", "cp950", "cp932", "cp1252")
# Not EUC-JP, which chardet finds in short GBK.
RARER_ENCODINGS = ("cp949", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874")

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_BLOCK_BYTES = 64 * 1024
_SCAN_BYTES = 64 * 1024 * 1024
_ENOUGH_BYTES = 128  # one damaged byte rules an encoding out, so chardet sees no more than it needs
_SOUND_BYTES_PER_FAULT = 12  # with fewer, a few words in GBK pass for damaged UTF-8
_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_NON_ASCII_WORD = re.compile(rb"[A-Za-z]{0,8}[\x80-\xff][\x30-\xff]*[\s -/]?")  # and what ends it
_QUOTES = "'\"‘’“”"
_PADDING = " \t\r\n\xa0\u200b\u3000\ufeff"


def file_encoding(file: BinaryIO, declared: str | None = None) -> str | None:
    """The file's encoding, or None if it is not text. `declared` counts if it fits and the text is not Unicode."""
    sample = file.read(_BLOCK_BYTES)
    unpadded = sample.rstrip(b"\0") if sample.endswith(b"\0\0") else sample
    is_plain = not _CONTROL.search(unpadded)  # else it may be UTF-16 or binary, and chardet must see it as it is
    if is_plain:
        # A log may be plain ASCII for megabytes before its first Chinese word.
        while sample.isascii() and file.tell() < _SCAN_BYTES and (block := file.read(_BLOCK_BYTES)):
            sample = block
        sample += file.readline(_BLOCK_BYTES)
        # UTF-8 goes round chardet, which is slow to load and would rule it out for one damaged byte.
        sound_bytes = len(sample.decode(errors="ignore").encode()) - len(sample.decode("ascii", "ignore"))
        if sample.decode(errors="replace").count("\ufffd") * _SOUND_BYTES_PER_FAULT <= sound_bytes:
            return "utf-8-sig"
        # chardet takes a word for Western if it is lost in ASCII, or is repeated down a column.
        sample = b"".join(dict.fromkeys(_NON_ASCII_WORD.findall(sample)))

    import chardet
    from chardet.registry import lookup_encoding

    allowed = [*_UNICODE, *COMMON_ENCODINGS]
    if re.search(rb"[\x80-\xff]{5}", sample):  # in less, Chinese passes for Korean and French for Russian
        allowed += RARER_ENCODINGS
    if declared and (known := lookup_encoding(declared)) and is_plain:
        allowed.append(known)
        sample = f'<meta charset="{known}">'.encode() + sample  # the only way to tell chardet
    most_bytes = _ENOUGH_BYTES if is_plain else _BLOCK_BYTES
    found = chardet.detect(
        sample, max_bytes=most_bytes, include_encodings=allowed, no_match_encoding="utf-8", compat_names=False
    )["encoding"]
    return "cp950" if found == "big5hkscs" else found  # chardet has one name for every Big5, and Windows writes this


def as_text(data: bytes, declared: str | None = None) -> str:
    """The text with its own line ends, even if it looks binary. What cannot be read becomes U+FFFD."""
    return data.decode(file_encoding(io.BytesIO(data), declared) or "utf-8", "replace")


def decode(data: bytes, declared: str | None = None) -> str | None:
    """The text, with LF line ends and no BOM, or None if it is not text."""
    encoding = file_encoding(io.BytesIO(data), declared)
    if encoding is None:
        return None
    return data.decode(encoding, "replace").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, most_bytes: int) -> str:
    """Reads a file of the user's settings, cases or code. Raises `ConfigError`."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > most_bytes:
        raise ConfigError(f"{path} is over {most_bytes // 10**6} MB, the limit for such a file.")
    if (content := decode(data)) is None:
        raise ConfigError(f"{path} is not a text file. Save it as UTF-8.")
    return content.rstrip("\x1a\0")  # DOS's end mark, and padding


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())


def has_chinese(text: str) -> bool:
    return any(HAN[0] <= letter <= HAN[-1] for letter in text)


def folded(name: str) -> str:
    """Without the differences that people and file systems overlook: case, width and how accents are composed."""
    return unicodedata.normalize("NFKC", name).casefold()


def os_text(value: str) -> str:
    """Decodes an argument or a file's name, which arrives as escaped bytes if it is not in the system's encoding."""
    if well_formed(value) == value:
        return value
    return as_text(os.fsencode(value))


def trimmed(value: str) -> str:
    """A setting's value without what pasting and quoting leave around it."""
    value = value.strip(_PADDING).removesuffix("\\n")
    if len(value) > 1 and value[0] in _QUOTES and value[-1] in _QUOTES:
        return value[1:-1].strip(_PADDING)
    return value


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone halves, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
