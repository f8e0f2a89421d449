"""Token estimates without a tokenizer.

Three bytes of UTF-8 a token is one token for each Chinese character and a little too many for English. The context
fold corrects it with the counts that the server reports.
"""

from collections.abc import Iterable, Sequence

import msgspec

from longrein.core.messages import Message, ToolSpec

_BYTES_PER_TOKEN = 3
_MESSAGE_OVERHEAD = 6
_CALL_OVERHEAD = 16


def text_tokens(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // _BYTES_PER_TOKEN)


def message_tokens(message: Message) -> int:
    tokens = _MESSAGE_OVERHEAD + text_tokens(message.text)
    if message.role == "assistant":
        tokens += text_tokens(message.reasoning)
        for call in message.calls:
            tokens += _CALL_OVERHEAD + len(msgspec.json.encode(call.arguments)) // _BYTES_PER_TOKEN
    return tokens


def tools_tokens(tools: tuple[ToolSpec, ...]) -> int:
    return _CALL_OVERHEAD * len(tools) + len(msgspec.json.encode(tools)) // _BYTES_PER_TOKEN


def prompt_tokens(instructions: str, tools: tuple[ToolSpec, ...], messages: Iterable[Message]) -> int:
    return text_tokens(instructions) + tools_tokens(tools) + sum(map(message_tokens, messages))


def clip(text: str, tokens: int) -> str:
    """The longest start of `text` that is estimated at no more than `tokens`."""
    size = max(0, tokens) * _BYTES_PER_TOKEN
    return text[: len(text[:size].encode(errors="replace")[:size].decode(errors="ignore"))]


def first_of(items: Sequence[str], most: int) -> str:
    """Lists up to `most` items, and marks that there are more."""
    listed = ", ".join(items[:most])
    return f"{listed}, …" if len(items) > most else listed
