"""What a small model would otherwise guess at in its first query: stored values, the date, and two shapes of query."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.events import Nudged
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.host.patterns import lazy_pattern
from longrein.kits.assist.data import LOOKING_SECONDS, analyst_in
from longrein.kits.assist.next_step import is_about_data
from longrein.kits.assist.parts import Help
from longrein.kits.assist.words import terms

_MOST_VALUES = 5
_NONE = lazy_pattern(
    r"\b(no|never|without|(do|does|did|ha(s|ve)|are|is|was|were)( not|n't))\b(?! (more|less|fewer|later|earlier))"
    r"|没有|没[^，。]{1,4}过|从未|未曾",
    re.IGNORECASE,
)
_RELATIVE_TIME = lazy_pattern(
    r"\b(today|yesterday|ago|(this|last|past|next) (\w+ )?(day|week|month|quarter|year)s?)\b"
    r"|[今昨前][天日]|[今去前]年|[本上这]个?(周|星期|月|季)|最近|过去",
    re.IGNORECASE,
)
_BOTH = lazy_pattern(r"\b(both|shared by|common to)\b.+\band\b|\band also\b|既.+又", re.IGNORECASE)


class Clues(Middleware, Struct, frozen=True):
    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        state = run.state
        is_due = request.may_call and not (state.steps or state.nudges["clues"]) and self.help.gives("clues", run)
        if is_due and is_about_data(run) and (text := "\n".join(self._lines(run))):
            run.record(Nudged("clues", text))
            request = replace(request, messages=run.context.messages())
        return proceed(request)

    def _lines(self, run: Run) -> Iterator[str]:
        question, tables, found = run.state.input[:1000], list[str](), list[tuple[str, str]]()
        if analyst := analyst_in(self.help.host.tools.tools):
            with suppress(ToolError):
                tables, found = analyst.mentioned(question, run, run.abort.within(LOOKING_SECONDS))
        yield from (clue for _, clue in found[:_MOST_VALUES])
        if _RELATIVE_TIME.search(question):
            yield f"Today is {date.today()}."
        named = {table for table in tables if set() < terms(table) <= terms(question)}
        is_of_two_tables = len(named | {table for table, _ in found}) > 1 or (len(tables) > 1 and not found)
        if is_of_two_tables and _NONE.search(question):  # else a plain <> will do
            yield "Use NOT IN (SELECT …)."
        if _BOTH.search(question):
            yield "Use INTERSECT."
