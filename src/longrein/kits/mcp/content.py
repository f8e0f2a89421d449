"""What a server answers, as a tool's result."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from longrein.core.errors import ToolError
from longrein.machine.pictures import scaled_down
from longrein.tools.output import Output, as_json

if TYPE_CHECKING:
    from mcp import types


def result_of_tool(result: "types.CallToolResult") -> Output | str:
    texts, pictures = _sorted_out(result.content)
    if (structured := result.structured_content) is not None and not _is_repeated_by(texts, structured):
        texts.append(as_json(structured))
    if result.is_error:
        raise ToolError("\n".join(texts) or "The server reported a failure, and no reason.")
    return _joined(texts, pictures)


def result_of_resource(result: "types.ReadResourceResult") -> Output | str:
    return _joined(*_sorted_out(result.contents))


def _joined(texts: list[str], pictures: list[bytes]) -> Output | str:
    return Output("\n".join(texts) or "A picture.", pictures=pictures) if pictures else "\n".join(texts)


def _sorted_out(blocks: Sequence[Any]) -> tuple[list[str], list[bytes]]:
    texts, pictures = list[str](), list[bytes]()
    for part in (getattr(block, "resource", block) for block in blocks):
        if isinstance(text := getattr(part, "text", None), str):
            texts.append(text)
        elif picture := _as_picture(part):
            pictures.append(picture)
        else:
            what = " ".join(str(value) for key in ("uri", "mime_type") if (value := getattr(part, key, None)))
            texts.append(f"[{getattr(part, 'type', 'resource')}, not shown: {what}]")
    return texts, pictures


def _as_picture(part: Any) -> bytes | None:
    if (getattr(part, "mime_type", None) or "").startswith("image/"):
        with suppress(AttributeError, ValueError, ToolError):
            return scaled_down(base64.b64decode(getattr(part, "data", None) or part.blob))[0]
    return None


def _is_repeated_by(texts: list[str], structured: Any) -> bool:
    """Whether the texts are the very same value. Python's servers wrap one that is no object as `result`."""
    is_wrapped = isinstance(structured, dict) and list(structured) == ["result"]
    values = list(map(_parsed, texts))
    forms = [*texts, *values, texts, values] if texts else []
    return structured in forms or (is_wrapped and structured["result"] in forms)


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
