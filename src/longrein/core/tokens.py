"""Token estimates without a tokenizer.

Three bytes of UTF-8 a token is one token for each Chinese character and a little too many for English. The context
fold corrects it with the counts that the server reports.
"""

from collections.abc import Sequence

import msgspec

_BYTES_PER_TOKEN = 3
CALL_OVERHEAD = 16


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // _BYTES_PER_TOKEN)


def json_tokens(value: object) -> int:
    return len(msgspec.json.encode(value)) // _BYTES_PER_TOKEN


def tools_tokens(tools: Sequence[object]) -> int:
    return CALL_OVERHEAD * len(tools) + json_tokens(tools)


def clip(text: str, tokens: int) -> str:
    """The longest start of `text` that is estimated at no more than `tokens`."""
    size = max(0, tokens) * _BYTES_PER_TOKEN
    return text[: len(text[:size].encode(errors="replace")[:size].decode(errors="ignore"))]


def first_of(items: Sequence[str], most: int) -> str:
    """Lists up to `most` items, and marks that there are more."""
    listed = ", ".join(items[:most])
    return f"{listed}, …" if len(items) > most else listed
