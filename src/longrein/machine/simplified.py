"""Writes Chinese in simplified characters, so that a search finds a text in either script."""

from functools import cache
from typing import Any

_LAST_OF_EVERYDAY = b"\xd8"  # in GB 2312, which has the everyday simplified characters first


class _Table(dict[int, str]):
    """Fills itself, so that a text which is simplified already never loads the converter."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_plain = (
            not "\u3400" <= character <= "\u9fff" or b"" < character.encode("gb2312", "ignore") < _LAST_OF_EVERYDAY
        )
        converted = character if is_plain else _converter().convert(character)
        return self.setdefault(code, converted if len(converted) == 1 else character)


_TABLE = _Table()


def simplified(text: str) -> str:
    """Each character by itself and in its place, so that a word comes out the same whatever stands around it."""
    return text if text.isascii() else text.translate(_TABLE)


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")
