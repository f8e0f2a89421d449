"""Text as people save it: UTF-8, UTF-16 or UTF-32 with or without a BOM, GBK, Big5, or a Windows code page."""

import codecs
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from longrein.core.errors import ConfigError

HAN = "\u3400-\u9fff"  # Chinese characters, as a range in a pattern
SAMPLE_BYTES = 64 * 1024
_SCAN_BYTES = 64 * 1024 * 1024

_QUOTES = "'\"‘’“”"
_PADDING = " \t\r\n\xa0\u200b\u3000\ufeff"
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
# Where each double-byte code keeps its punctuation and everyday characters. Text read in the wrong code scatters.
_EVERYDAY = {
    "gb18030": ("gb2312", ((b"\xa1\xa1", b"\xa3\xfe"), (b"\xb0\xa1", b"\xd7\xf9"))),
    "cp950": ("cp950", ((b"\xa1\x40", b"\xa2\xfe"), (b"\xa4\x40", b"\xc6\x7e"))),
    "cp932": ("cp932", ((b"\x81\x40", b"\x83\x96"), (b"\x88\x9f", b"\x98\x72"))),
}
_WESTERN_WORD = re.compile(rb"[A-Za-z][\x92\xdf-\xff]{1,2}[a-z]|[A-Z][\xc0-\xde][A-Z]|\d ?(?:\xb0[CF]|\xb5[a-z])\b")


def detect_encoding(sample: bytes) -> str | None:
    """The encoding of a file that starts with `sample`, or None if it is not text."""
    for bom, encoding in _BOMS:
        if sample.startswith(bom):
            return encoding
    if b"\0" in sample.rstrip(b"\0") or sample.count(b"\0") == 1:
        return _wide_encoding(sample)
    if len(_CONTROLS.findall(sample.rstrip(b"\0").decode("latin-1"))) > 2 + len(sample) // 50:
        return None
    text = _decode_start(sample, "utf-8", "replace")
    damaged = text.count("\ufffd")
    if damaged * 10 <= len(_NON_ASCII.findall(text)):
        return "utf-8"
    return _legacy_encoding(sample)


def file_encoding(file: BinaryIO) -> str | None:
    """A log may be plain ASCII for megabytes before its first Chinese word, so the sample is taken there."""
    sample = file.read(SAMPLE_BYTES)
    if sample.isascii() and b"\0" not in sample:
        while (block := file.read(SAMPLE_BYTES)) and file.tell() < _SCAN_BYTES:
            if not block.isascii():
                return detect_encoding(telling_sample(sample + block + file.read(SAMPLE_BYTES))) or "utf-8"
    return detect_encoding(sample)


def decode(data: bytes) -> str | None:
    """The text, with LF line ends and no BOM, or None if it is not text."""
    encoding = detect_encoding(data if len(data) <= SAMPLE_BYTES else telling_sample(data))
    if encoding is None:
        return None
    return data.decode(encoding, "replace").lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, most_bytes: int) -> str:
    """A file of the user's settings, cases or code. Raises `ConfigError`."""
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


def telling_sample(data: bytes) -> bytes:
    """The start of `data`, or, where that is plain ASCII, the part from the first byte that is not."""
    head = data[:SAMPLE_BYTES]
    if head.isascii() and b"\0" not in head and (first := re.search(rb"[\x80-\xff]", data)):
        return data[max(0, first.start() - 16) :][:SAMPLE_BYTES]
    return head


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip() for part in parts if part.strip())


def has_chinese(text: str) -> bool:
    return any(HAN[0] <= letter <= HAN[-1] for letter in text)


def folded(name: str) -> str:
    """Without the differences that people and file systems overlook: case, width and how accents are composed."""
    return unicodedata.normalize("NFKC", name).casefold()


def os_text(value: str) -> str:
    """An argument or a file's name that is not in the system's encoding arrives as escaped bytes."""
    if well_formed(value) == value:
        return value
    return decode(os.fsencode(value)) or well_formed(value)


def trimmed(value: str) -> str:
    """A setting's value without what pasting and quoting leave around it."""
    value = value.strip(_PADDING).removesuffix("\\n")
    return value[1:-1].strip(_PADDING) if len(value) > 1 and value[0] in _QUOTES and value[-1] in _QUOTES else value


def well_formed(text: str) -> str:
    """Join surrogate pairs that arrived in halves, and replace lone halves, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decode_start(sample: bytes, encoding: str, errors: str = "strict") -> str:
    """A full sample may end in the middle of a character."""
    return codecs.getincrementaldecoder(encoding)(errors).decode(sample, final=len(sample) < SAMPLE_BYTES)


def _wide_encoding(sample: bytes) -> str | None:
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    with suppress(UnicodeDecodeError):
        text = _decode_start(sample, encoding)
        if max(even, odd) > 2 * min(even, odd) and re.sub(r"\s", "", text).isprintable() and _looks_written(text):
            return encoding
    stray = _decode_start(sample, "utf-8", "replace")
    is_text = sample.endswith(b"\0") or (
        len(sample) > 20 and "\ufffd" not in stray and len(_CONTROLS.findall(stray)) == 1
    )
    return "utf-8" if sample.count(0) == 1 and is_text else None


def _looks_written(text: str) -> bool:
    return 2 * len(_NON_ASCII.findall(text)) < len(text) or max(_share(text, code) for code in _EVERYDAY) > 0.6


def _legacy_encoding(sample: bytes) -> str:
    high = len(re.findall(rb"[\x80-\xff]+", sample))
    shares = {code: _share(_decode_start(sample, code, "replace"), code) for code in _EVERYDAY}
    best = max(shares, key=shares.__getitem__)
    pairs_up = "\ufffd" not in _decode_start(sample, best, "replace")
    accents_in_words = 2 * len(_WESTERN_WORD.findall(sample)) >= high and not re.search(rb"[\x80-\xff]{3}", sample)
    if shares[best] >= (0.5 if pairs_up else 0.85) and not accents_in_words:
        return best
    if not re.search(rb"[\x80-\xff]{4}", sample):
        return "cp1252"
    if "\ufffd" not in _decode_start(sample, "gb18030", "replace"):  # traditional or rare characters in GBK
        return "gb18030"
    from charset_normalizer import from_bytes

    guess = from_bytes(sample).best()
    return guess.encoding if guess else "utf-8"


def _share(text: str, code: str) -> float:
    """The share of the text's non-ASCII characters that are everyday ones in `code`."""
    table, ranges = _EVERYDAY[code]
    encoded = [letter.encode(table, "replace") for letter in _NON_ASCII.findall(text)[:2000]]
    everyday = sum(len(pair) == 2 and any(low <= pair <= high for low, high in ranges) for pair in encoded)
    return everyday / max(1, len(encoded))
