"""What a small model would otherwise guess at in its first query: stored values, the date, and two shapes of query."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.events import Nudged
from longrein.core.messages import Reply
from longrein.core.protocols import Middleware, Request
from longrein.core.run import Run
from longrein.host.patterns import lazy_pattern
from longrein.kits.assist.data import LOOKING_SECONDS
from longrein.kits.assist.next_step import is_about_data
from longrein.kits.assist.parts import Help
from longrein.kits.assist.words import terms
from longrein.kits.tables.mentions import Mention
from longrein.kits.tables.schema_text import written
from longrein.kits.tables.tables import Table, literal
from longrein.kits.tables.tools import analyst_of
from longrein.tools.registry import Registry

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
    help: Help
    registry: Registry

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        state = run.state
        is_due = request.may_call and not (state.steps or state.nudges["clues"]) and self.help.gives("clues", run)
        if is_due and is_about_data(run) and (text := "\n".join(self._lines(run))):
            run.record(Nudged("clues", text))
            request = replace(request, messages=run.context.messages())
        return proceed(request)

    def _lines(self, run: Run) -> Iterator[str]:
        question, tables, found = run.state.input[:1000], list[Table](), list[Mention]()
        if analyst := analyst_of(self.registry):
            with suppress(ToolError):
                tables, found = analyst.mentioned(question, run, run.abort.within(LOOKING_SECONDS))
        # A key that is given exactly needs no help, and naming its table would invite a join.
        found = [each for each in found if not (each.column.is_key and each.value in question)]
        for table, column, value, _ in found[:_MOST_VALUES]:
            yield f"Table {written(table.name)} has {written(column.name, table.engine)} = {literal(value)}."
        if _RELATIVE_TIME.search(question):
            yield f"Today is {date.today()}."
        named = {table.name for table in tables if set() < terms(table.name) <= terms(question)}
        is_of_two_tables = len(named | {each.table.name for each in found}) > 1 or (len(tables) > 1 and not found)
        if is_of_two_tables and _NONE.search(question):  # else a plain <> will do
            yield "Use NOT IN (SELECT …)."
        if _BOTH.search(question):
            yield "Use INTERSECT."
