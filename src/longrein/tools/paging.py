"""Reads back, from the log, a result that was cut or cleared."""

from typing import Annotated

from longrein.core.conversation import paging_note
from longrein.core.errors import ToolError
from longrein.core.events import ToolFinished
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.tools.tool import tool

_NOTE_CHARS = 150
_WINDOW_SHARE = 4


def visible_length(text: str, run: Run | None, limit: int) -> int:
    """How much of one result the model gets: at most `limit` characters, and a quarter of its window."""
    window = run.window if run else None
    return len(clip(text[:limit], window // _WINDOW_SHARE)) if window else min(len(text), limit)


def page_length(text: str, run: Run | None, limit: int) -> int:
    """How much a tool that pages by itself may give, leaving room for its note of where the rest is."""
    limit = min(limit, run.state.limits.max_result_chars) if run else limit
    padded = visible_length(" " * _NOTE_CHARS + text, run, limit)
    return max(min(len(text), 20), padded - _NOTE_CHARS)


@tool(read_only=True)
def result_read(id: str, run: Run | None, offset: Annotated[int, "Characters to skip"] = 0) -> str:
    """Read more of an earlier tool result that was cut or cleared."""
    stored = run.conversation.results.get(id) if run else None
    if run is None or stored is None or stored.withdrawn:
        raise ToolError(f"No result has the id {id!r}. Use the id in the note where the result was cut.")
    if not 0 <= offset < stored.length:
        raise ToolError(f"That result has {stored.length} characters. Give an offset from 0 to {stored.length - 1}.")
    event = run.journal.event(stored.seq)
    assert isinstance(event, ToolFinished)
    end = offset + page_length(event.text[offset:], run, run.state.limits.max_result_chars)
    return event.text[offset:end] + (paging_note(id, end, stored.length) if end < stored.length else "")
