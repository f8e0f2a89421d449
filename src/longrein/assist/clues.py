"""What a small model would otherwise guess at in its first query: values, joins, and two shapes of query."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from longrein.assist.next_step import is_about_data
from longrein.assist.parts import Help
from longrein.assist.words import terms
from longrein.core.errors import ToolError
from longrein.core.events import Nudged
from longrein.core.messages import Reply
from longrein.core.protocols import Middleware, Request
from longrein.core.run import Run
from longrein.data.mentions import Mention
from longrein.data.schema_text import written
from longrein.data.tables import Table, literal
from longrein.support.patterns import lazy_pattern
from longrein.tools.builtin.sql import analyst_of
from longrein.tools.registry import Registry

_SECONDS = 30
_MOST_VALUES, _MOST_JOINS = 5, 3
_NONE = lazy_pattern(
    r"\b(no|never|without|(do|does|did|ha(s|ve)|are|is|was|were)( not|n't))\b(?! (more|less|fewer|later|earlier))"
    r"|没有|没[^，。]{1,4}过|从未|未曾",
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
                tables, found = analyst.mentioned(question, run, run.abort.within(_SECONDS))
        if tests := [f"{_name(each.table, each.column.name)} = {literal(each.value)}" for each in found]:
            yield f"Stored as: {'; '.join(tests[:_MOST_VALUES])}."
        if joins := list(_joins(question, tables, found)):
            yield f"Join on: {'; '.join(joins[:_MOST_JOINS])}."
        if len(tables) > 1 and (joins or not found) and _NONE.search(question):  # else a plain <> will do
            yield "For those that have none, write: WHERE key NOT IN (SELECT key FROM …)."
        if _BOTH.search(question):
            yield "For those that meet both conditions, write one SELECT for each, with INTERSECT between them."


def _joins(question: str, tables: Sequence[Table], found: Sequence[Mention]) -> Iterator[str]:
    """Between the tables that the question names, or names a value of."""
    asked = terms(question)
    named = {t.name.lower(): t for t in tables if (own := terms(t.name)) and own <= asked}
    named |= {each.table.name.lower(): each.table for each in found}
    for table in named.values():
        for column in table.columns:
            other, _, key = column.refers_to.rpartition(".")
            if other.lower() in named.keys() - {table.name.lower()}:
                yield f"{_name(table, column.name)} = {_name(named[other.lower()], key)}"


def _name(table: Table, column: str) -> str:
    return f"{written(table.name, table.engine)}.{written(column, table.engine)}"
