"""Strikes out a .doc file's deleted and hidden text, and reads what is beside its body. The layout is [MS-DOC]'s."""

import io
import re
import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise

import olefile

from longrein.formats.document import Block

_FLAGS, _STORY_LENGTHS, _FORMAT_PAGES, _PIECES = 0x0A, 0x4C, 0xFA, 0x1A2  # places in the file's first record
_IS_LOCKED, _HAS_SECOND_TABLE, _IS_NARROW = 0x100, 0x200, 1 << 30
_STORIES = {2: "header or footer", 4: "comment", 6: "text box", 7: "header or footer"}
_STRUCK, _DELETED, _HIDDEN = 0x0837, 0x0800, 0x083C
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)  # by a property's three highest bits; 0 where it gives its own length
_PAGE = 512
_UNSEEN = re.compile(r"\x13[^\x13\x14\x15]*\x14?|[\x00-\x06\x08\x14\x15\x1f]")  # fields' instructions, and anchors


def prepared(data: bytes) -> tuple[bytes, list[Block]]:
    try:
        with olefile.OleFileIO(copy := io.BytesIO(data), write_mode=True) as file:
            main = bytearray(file.openstream("WordDocument").read())
            (flags,) = struct.unpack_from("<H", main, _FLAGS)
            if flags & _IS_LOCKED:
                return data, []
            table = file.openstream("1Table" if flags & _HAS_SECOND_TABLE else "0Table").read()
            for start, end in _formats(main, _part(main, table, _FORMAT_PAGES)):
                _strike(main, start, end)
            file.write_stream("WordDocument", bytes(main))
            return copy.getvalue(), list(_asides(main, _part(main, table, _PIECES)))
    except (OSError, ValueError, IndexError, struct.error):
        return data, []  # anydoc names the damage


def _part(main: bytearray, table: bytes, pointer: int) -> bytes:
    start, length = struct.unpack_from("<II", main, pointer)
    return table[start : start + length]


def _formats(main: bytearray, pages: bytes) -> Iterator[tuple[int, int]]:
    """Where each run's list of properties begins and ends."""
    for (number,) in struct.iter_unpack("<I", pages[len(pages) // 8 * 4 + 4 :]):
        page = (number & 0x3FFFFF) * _PAGE
        runs = main[page + _PAGE - 1]
        for half in set(main[page + 4 * runs + 4 : page + 5 * runs + 4]) - {0}:
            start = page + 2 * half + 1
            yield start, start + main[start - 1]


def _strike(main: bytearray, at: int, end: int) -> None:
    switches = []
    while at + 2 < end:
        (code,) = struct.unpack_from("<H", main, at)
        switches += [at] if code in (_STRUCK, _DELETED, _HIDDEN) else []
        at += 2 + (_OPERAND_BYTES[code >> 13] or 1 + main[at + 2])
    is_on = any(main[at + 2] & 1 for at in switches)
    for at in switches if is_on else ():
        struct.pack_into("<HB", main, at, _STRUCK, 1)


def _asides(main: bytearray, pieces: bytes) -> Iterator[Block]:
    units = b"".join(_pieces(main, pieces))
    ends = accumulate(struct.unpack_from("<8I", main, _STORY_LENGTHS), initial=0)
    for story, (start, end) in enumerate(pairwise(ends)):
        if place := _STORIES.get(story):
            text = _UNSEEN.sub("", units[2 * start : 2 * end].decode("utf-16-le", "replace"))
            for line in text.replace("\a\a", "\r").replace("\a", " | ").replace("\x1e", "-").split("\r"):
                if any(map(str.isalnum, line)):
                    yield Block(" ".join(line.split()), place=place)


def _pieces(main: bytearray, table: bytes) -> Iterator[bytes]:
    """All of the text in order, as UTF-16."""
    at = 0
    while table[at] == 1:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (len(table) - at - 9) // 12
    ends = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    places = struct.iter_unpack("<2xI2x", table[len(table) - 8 * count :])
    for (first, last), (place,) in zip(pairwise(ends), places, strict=True):
        if place & _IS_NARROW:
            start = (place - _IS_NARROW) // 2
            yield main[start : start + last - first].decode("cp1252", "replace").encode("utf-16-le")
        else:
            yield bytes(main[place : place + 2 * (last - first)])
