"""Reads a text file of any size and any encoding, line by line, in constant memory, with its keys masked."""

from collections.abc import Callable, Iterator
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.words import say
from longrein.machine.encoding import encoding_of
from longrein.machine.keys import KeyMask

PIECE_CHARS = 64 * 1024
_SAMPLE_BYTES = 4_000_000


def file_encoding(path: Path, name: str) -> str:
    """The file's encoding. Raises `ToolError` if it cannot be read, or is not text."""
    try:
        with path.open("rb") as file:
            encoding = encoding_of(file.read(_SAMPLE_BYTES) + file.readline(PIECE_CHARS))
    except OSError as error:
        raise ToolError(say("cannot-read", name, error.strerror)) from error
    if encoding is None:
        raise ToolError(say("not-text", name))
    return encoding


def pieces(
    path: Path, name: str, is_wanted: Callable[[int, str], bool] | None = None, encoding: str = ""
) -> Iterator[tuple[int, int, str]]:
    """Yields (line number, column, text). A line over `PIECE_CHARS` comes in several, the last with its newline.

    Masking is slow, so a line may come empty if `is_wanted` rejects it by its number and its real text.
    """
    try:
        with path.open(encoding=encoding or file_encoding(path, name), errors="replace") as text:
            number, column, mask = 1, 0, KeyMask()
            while piece := text.readline(PIECE_CHARS):
                is_whole = not column and piece[-1] == "\n"
                if is_wanted and is_whole and not (is_wanted(number, piece) or mask.must_see(piece)):
                    piece = "\n"
                else:
                    piece = mask(piece)
                yield number, column, piece.lstrip("\ufeff") if column == 0 else piece
                column += len(piece)
                if piece.endswith("\n"):
                    number, column = number + 1, 0
    except OSError as error:
        raise ToolError(say("cannot-read", name, error.strerror)) from error
