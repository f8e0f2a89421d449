"""Picks out what a request is about in a result, since a small model skips some and takes the wrong parts."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.hooks import Middleware
from longrein.core.messages import Lines, Part, ToolCall, ToolResult, text_of
from longrein.core.run import Run
from longrein.core.tokens import text_tokens
from longrein.host.patterns import lazy_pattern
from longrein.host.text import folded
from longrein.kits.assist.parts import Help
from longrein.kits.assist.words import terms
from longrein.tools.output import as_json

_FEWEST_LINES = 5
_FEWEST_ROUTINE_LINES = 50
_MOST_TOKENS = 200
_WEATHER_DETAILS = ("feels_like", "humidity_percent", "wind_kmh", "local_time")
_ASKS_FOR_DETAILS = lazy_pattern(r"weather|feel|humid|wind|time|wear|天气|体感|湿|风|时间|几点|穿", re.IGNORECASE)


class Focus(Middleware, Struct, frozen=True):
    phase = "trim"
    help: Help

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        result, request = proceed(call), run.state.input
        if result.outcome != "ok":
            return result
        if _is_a_first_look_at_a_log(call, run) and self.help.gives("focus", run):
            parts = without_routine(request, result.parts)
            return replace(result, text=text_of(parts), parts=parts) if parts else result
        is_weather = result.kind == "weather"
        if not is_weather or _ASKS_FOR_DETAILS.search(request) or not self.help.gives("focus", run):
            return result
        return replace(result, text=as_json({k: v for k, v in result.data.items() if k not in _WEATHER_DETAILS}))


def _is_a_first_look_at_a_log(call: ToolCall, run: Run) -> bool:
    """Whether a log is read for the first time. Other files stay whole, as rows of figures look routine too."""
    is_a_log = call.name == "files_read" and re.search(r"\blogs?\b|日志", str(call.arguments.get("path")).lower())
    return bool(is_a_log) and not any(c.ok and c.call.name == call.name for c in list(run.state.calls.values()))


def without_routine(request: str, page: tuple[Part, ...]) -> tuple[Part, ...]:
    """A log in which a few words come over and over is cut to the lines around those that the request is about."""
    rows: list[Part] = []
    for part in page:
        rows += (
            part.split("\n")
            if isinstance(part, str)
            else (Lines(n, (line,)) for n, line in enumerate(part.lines, part.first))
        )
    wanted = set(telling_lines(request, page).splitlines())
    found = [number for number, row in enumerate(rows) if isinstance(row, Lines) and row.lines[0] in wanted]
    kept = {number + step for number in found for step in (-2, -1, 0, 1, 2)} | {0, len(rows) - 1}
    routine = [row for number, row in enumerate(rows) if number not in kept]
    words = set(re.findall(r"[^\W\d_]+", text_of(routine)))
    if not found or len(routine) < _FEWEST_ROUTINE_LINES or not 0 < len(words) <= len(routine) // 10:
        return page
    shown = [row for number, row in enumerate(rows) if number in kept]
    return (*shown, f"[{len(routine)} routine lines are left out. Read the file again to see them.]")


def telling_lines(request: str, page: tuple[Part, ...]) -> str:
    """In a table, its head and the rows with a cell that the request names. Elsewhere, the few lines with its words."""
    lines = [line for part in page if isinstance(part, Lines) for line in part.lines if line.strip()]
    if len(lines) < _FEWEST_LINES:
        return ""
    rows = [(line, cells) for line in lines if len(cells := _cells(line)) > 1]
    if len(rows) >= len(lines) - 1 and len({len(cells) for _, cells in rows}) == 1:
        named = [{cell for cell in cells if _is_named(cell, request)} for _, cells in rows[1:]]
        most = max(map(len, named))
        picked = [line for (line, _), cells in zip(rows[1:], named, strict=True) if len(cells) == most]
        picked = [rows[0][0], *picked] if 1 < len(picked) < len(named) else []
    else:
        wanted = terms(re.sub(r"[\w./-]+\.\w+", " ", request, flags=re.ASCII))  # a file's name says nothing of a line
        picked = [line for line in lines if wanted & terms(line)]
        picked = picked if 5 * len(picked) <= len(lines) and len(lines) > 3 * _FEWEST_LINES else []
    text = "\n".join(picked)
    return text if text_tokens(text) <= _MOST_TOKENS else ""


def _cells(line: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"[,;|\t，]", line.strip(" |"))]


def _is_named(cell: str, request: str) -> bool:
    is_a_word = len(cell) > 1 and re.search(r"[^\W\d]", cell)
    return bool(is_a_word and re.search(rf"(?<![a-z0-9]){re.escape(folded(cell))}(?![a-z0-9])", folded(request)))
