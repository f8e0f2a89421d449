"""Has a small model write a query as plain text, with nothing else in view.

Inside a tool call it writes much worse SQL, and with its failed query in the conversation it sends the same again.
"""

import re
from collections.abc import Callable, Iterator
from itertools import dropwhile, takewhile

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.hooks import Middleware
from longrein.core.messages import Message, Reply, ToolCall
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.host.patterns import lazy_pattern
from longrein.host.text import paragraphs
from longrein.kits.assist.data import analyst_in, tables_in
from longrein.kits.assist.parts import Help

_QUERY_TOKENS = 300
_EARLIER_TURNS = 2
_QUERY = lazy_pattern(
    r"```(?:sql\w*)?(.*?)(?:```|\Z)|\b((?:SELECT|WITH|INSERT|UPDATE|DELETE|DROP|ALTER)\s.*?)(?:;[ \t]*\n|\Z)", re.DOTALL
)


class Drafts(Middleware, Struct, frozen=True):
    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        tables, own = tables_in(run), run.context.prefix.users_part
        if not (tables and request.force == "sql_query" and self.help.gives("drafts", run)):
            return proceed(request)
        analyst = analyst_in(self.help.host.tools.tools)
        ask = f"Answer the question with one {analyst.dialect if analyst else 'SQL'} query, and nothing else."
        reply = proceed(
            replace(
                request,
                instructions=paragraphs(tables, own, ask),
                messages=[*list(_earlier_turns(run))[-2 * _EARLIER_TURNS :], Message("user", _task(run))],
                tools=(),
                force="",
                max_output_tokens=min(request.max_output_tokens or _QUERY_TOKENS, _QUERY_TOKENS),
            )
        )
        if reply.calls or not (sql := _query_in(reply.text)):
            return reply
        is_cut = reply.finish == "length" and reply.text.endswith(sql)
        fault = "the query was cut off. Write a shorter one." if is_cut else ""
        return replace(reply, text="", calls=(ToolCall("sql_query", {"sql": sql}, fault=fault),))


def _earlier_turns(run: Run) -> Iterator[Message]:
    """Each earlier question that a query answered, and that query, for a follow-up such as "and in April?"."""
    answered, question = dict[str, str](), ""
    for message in run.context.history:
        if message is run.context.request:
            break
        if message.role == "user" and not message.nudge:
            question = message.text
        elif message.role == "tool" and message.ok and "sql" in message.calls[0].arguments and question:
            answered[question] = str(message.calls[0].arguments["sql"])
    for question, sql in answered.items():
        yield from (Message("user", question), Message("assistant", sql))


def _task(run: Run) -> str:
    context = run.context
    asked = dropwhile(lambda message: message is not context.request, context.messages())
    parts = [message.text for message in takewhile(lambda message: message.role == "user", asked)]  # with its clues
    if queries := [each for each in run.state.calls.values() if each.call.name == "sql_query"]:
        problem = queries[-1].result.retry or clip(queries[-1].text, 120)
        if queries[-1].call.fault or len(queries) > 1:  # it has run on, or copied itself, so it starts afresh
            parts += ["Write the simplest query, with as few tables as will do."]
        else:
            parts += [f"This query is wrong: {queries[-1].arguments.get('sql')}\n{problem}\nWrite a different one."]
    return paragraphs(*parts)


def _query_in(text: str) -> str:
    """One that would change data is passed on too, so that the refusal tells the user why it cannot be done."""
    found = _QUERY.search(text)
    if found:
        return (found[1] or found[2] or "").strip()
    return text if text.lower().startswith("select ") else ""
