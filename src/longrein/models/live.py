"""Decides what of a reply can be shown while it streams: no think tags, and nothing that may become a call."""

import re
from typing import Literal

from longrein.core.messages import LiveKind
from longrein.core.protocols import Emit
from longrein.machine.text import well_formed
from longrein.models.call_formats import OPENER
from longrein.models.interpret import THINK_CLOSE, THINK_OPEN
from longrein.models.text_calls import INTENDS, JSON_LINE, last_line

_UNSETTLED_TAIL = re.compile(r"\s*(?:<[^<>\n]{0,40}|\[[A-Z_]{0,10}|`{1,3}[a-z]{0,3}|[\ud800-\udbff])?\Z")
_MAY_BECOME_A_CALL = re.compile(r"(`{1,2}|```\w*\s*|(```\w*\s*)?\[\s*)\Z")
_LOOKS_LIKE_A_CALL = re.compile(r"(```\w*\s*)?(\[\s*)?\{|```\w*\s*(<|\[T)")
_SETTLED_CHARS = 200  # further back than this, nothing can still be the start of a tag


class LiveText:
    """Passes on a reply's text as a preview. `finish` brings what was shown into line with the interpreted reply."""

    def __init__(self, emit: Emit, has_tools: bool) -> None:
        self._emit = emit
        self._has_tools = has_tools
        self._phase: Literal["start", "thinking", "text", "held"] = "start"
        self._pending = ""
        self._shown: list[str] = []

    def feed(self, kind: LiveKind, piece: str) -> None:
        if kind != "text":
            self._emit(kind, well_formed(piece))
        elif self._phase != "held":
            self._pending += piece
            self._advance()

    def finish(self, text: str) -> None:
        shown, text = "".join(self._shown), text.strip()
        if not text.startswith(shown):
            self._emit("reset", "")
            shown = ""
        if text != shown:
            self._emit("text", text[len(shown) :])

    def _advance(self) -> None:
        if self._phase == "start":
            self._begin()
        if self._phase not in ("thinking", "text"):
            return
        opener = self._opener() if self._has_tools and self._phase == "text" else None
        closed = THINK_CLOSE.search(self._pending, 0, opener.start() if opener else len(self._pending))
        if closed and self._phase == "thinking":
            self._release(closed.start())
            self._pending, self._phase = self._pending[len(closed[0]) :], "start"
            self._advance()
        elif stop := closed or opener:  # whether it is markup or only a mention is known at the end
            self._release(len(self._pending[: stop.start()].rstrip()))
            self._phase = "held"
        else:
            tail = _UNSETTLED_TAIL.search(self._pending, max(0, len(self._pending) - _SETTLED_CHARS))
            self._release(tail.start() if tail else len(self._pending))

    def _opener(self) -> re.Match[str] | None:
        tagged, line = OPENER.search(self._pending), JSON_LINE.search(self._pending)
        if line and not (tagged and tagged.start() < line.start()):
            lead_in = last_line("".join(self._shown[-_SETTLED_CHARS:]) + self._pending[: line.start()])
            return line if INTENDS.search(lead_in) else tagged
        return tagged

    def _begin(self) -> None:
        text = self._pending = self._pending.lstrip()
        if opened := THINK_OPEN.match(text):
            self._pending, self._phase = text[opened.end() :], "thinking"
        elif self._has_tools and _LOOKS_LIKE_A_CALL.match(text):
            self._phase = "held"
        elif not ("<thinking>".startswith(text) or (self._has_tools and _MAY_BECOME_A_CALL.match(text))):
            self._phase = "text"

    def _release(self, count: int) -> None:
        piece, self._pending = well_formed(self._pending[:count]), self._pending[count:]
        if piece and self._phase == "text":
            self._shown.append(piece)
            self._emit("text", piece)
        elif piece:
            self._emit("reasoning", piece)
