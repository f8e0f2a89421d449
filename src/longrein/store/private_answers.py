"""Knows the answers of private sessions when they come back, as in the history that a chat application keeps.

It keeps checksums of their pieces and none of their text, since it has to outlast the sessions.
"""

import re
import struct
import zlib

from msgspec import Struct

from longrein.machine.patterns import lazy_pattern
from longrein.machine.terms import telling_terms
from longrein.machine.text import folded
from longrein.store.database import Database, Transaction, storable

_PIECE_BYTES, _SHORT_PIECE_BYTES = 24, 6
_PIECES_NEEDED = 3  # some fifteen words, which do not come together by chance
_ESCAPE = lazy_pattern(r"\\u([0-9a-fA-F]{4})|\\[nrt]")  # an application may quote the conversation as JSON
_SIGNS = lazy_pattern(r"[\W_]+")


class PrivateAnswers(Struct, frozen=True):
    database: Database

    def add(self, user: str, origin: str, question: str, answer: str, read: str) -> None:
        """Notes a private answer. `read` is what the session has seen of its files."""
        with self.database.transaction() as db:
            add_answer(db, user, origin, question, answer, read)

    def exist_for(self, user: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM private_answers WHERE owner = ? LIMIT 1", user))

    def origins_in(self, user: str, text: str) -> list[str]:
        """The private files behind those of the user's answers that are in the text."""
        rows = self.database.query("SELECT origin, piece, needed, sums FROM private_answers WHERE owner = ?", user)
        letters = _letters(text) if rows else b""
        present = {
            size: {zlib.crc32(letters[start : start + size]) for start in range(len(letters) - size + 1)}
            for size in {size for _, size, _, _ in rows}
        }
        return sorted(
            {
                origin
                for origin, size, needed, sums in rows
                if len(present[size].intersection(struct.unpack(f"<{len(sums) // 4}I", sums))) >= needed
            }
        )


def add_answer(db: Transaction, user: str, origin: str, question: str, answer: str, read: str) -> None:
    letters = _letters(answer)
    if not letters:
        return
    if len(letters) < 2 * _PIECE_BYTES:
        # "Yes" and "You are welcome" turn up anywhere, and tell something only after their question.
        is_telling = re.search(r"\d", answer) or telling_terms(answer) & telling_terms(read)
        if not is_telling or len(letters.strip(b"0")) < _SHORT_PIECE_BYTES:
            letters = _letters(question)[-_PIECE_BYTES:] + letters
    is_short = len(letters) < 2 * _PIECE_BYTES
    size = min(len(letters), _SHORT_PIECE_BYTES) if is_short else _PIECE_BYTES
    starts = [*range(0, len(letters) - size, size), len(letters) - size]
    needed = len(starts) if is_short else min(_PIECES_NEEDED, (len(starts) + 1) // 2)
    _add_pieces(db, user, origin, {letters[start : start + size] for start in starts}, needed)
    if around_figures := set() if is_short else _around_figures(letters):
        _add_pieces(db, user, origin, around_figures, needed=1)


def _around_figures(letters: bytes) -> set[bytes]:
    """The pieces around each figure, which are telling enough for one sentence of an answer to be known by."""
    figures = [found.span() for found in re.finditer(rb"\d{3,}", letters)]
    starts = {each for a, b in figures for each in (a, (a + b - _PIECE_BYTES) // 2, b - _PIECE_BYTES)}
    inside = {min(max(start, 0), len(letters) - _PIECE_BYTES) for start in starts}
    return {letters[start : start + _PIECE_BYTES] for start in inside}


def _add_pieces(db: Transaction, user: str, origin: str, pieces: set[bytes], needed: int) -> None:
    sums = sorted(set(map(zlib.crc32, pieces)))
    db.execute(
        "INSERT INTO private_answers (owner, origin, piece, needed, sums) VALUES (?, ?, ?, ?, ?)",
        (user, storable(origin), len(min(pieces)), min(needed, len(sums)), struct.pack(f"<{len(sums)}I", *sums)),
    )


def _letters(text: str) -> bytes:
    """The text without the spacing, case and markup that an application may change."""
    plain = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else "", text)
    return _SIGNS.sub("", folded(plain)).encode(errors="ignore")
