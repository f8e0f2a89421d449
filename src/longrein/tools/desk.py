"""Where a small model's work is done: narrow questions to the model, and ordinary calls of tools.

A kind of work is a plain function of the desk. It is run again from its start at each step of the loop. Whatever it
has asked or called before is answered from the log, and the first thing that is new becomes the loop's next step. So
the work holds no state, and is resumed, approved, limited and traced like any other run.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any, NoReturn

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import ModelReplied
from longrein.core.messages import HARNESS, Json, Message, Reply, ToolCall, ToolResult
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.host import lenient_json
from longrein.host.keys import with_keys_masked
from longrein.host.text import paragraphs
from longrein.host.workspace import Workspace
from longrein.tools.coerce import coerced
from longrein.tools.output import as_json
from longrein.tools.registry import Registry

_ESTIMATE_SHARE = 0.55  # of the window, for what a question is about


# The kinds of work that others hand over to.
TALKING, KNOWING, WRITING = "Just talk", "General knowledge", "Write a new file"
LOOKING, COUNTING = "Look it up in the user's files", "Count or compare rows in the user's tables"
CHANGING_CELLS = "Change cells of a workbook"


class Form(Struct, frozen=True):
    """One narrow prompt. Its instructions and examples never change, so a server reads them only once."""

    name: str
    instructions: str
    examples: Sequence[tuple[str, str]] = ()
    most_tokens: int = 200
    heeds_user: bool = False  # the user's own instructions are added to it


class Work(Struct, frozen=True):
    """A kind of work that a small model can choose.

    Args:
        label: The choice, as a phrase.
        examples: Requests that call for it. With none it is no choice, and is only handed over to.
        carry_out: Gives the answer, or None to decline.
        needs: Tools, without any of which it is not on offer.
        confirmation: For work that changes something, the question that must get a yes first.
        doubt: For work that leaves the files aside, a second question. After a no, the files are asked first.
        first_look: Tried before other work that only reads, if the kit holds data that no search finds.
    """

    label: str
    examples: Sequence[str]
    carry_out: Callable[["Desk"], str | None]
    needs: Sequence[str] = ()
    confirmation: str = ""
    doubt: str = ""
    first_look: Callable[["Desk"], str | None] | None = None


class Exchange(Struct, frozen=True):
    """An earlier turn of the conversation."""

    question: str = ""
    answer: str = ""
    calls: tuple[ToolCall, ...] = ()  # that succeeded
    file: str = ""  # the one that was drawn on last

    @property
    def sql(self) -> str:
        return next((str(call.arguments["sql"]) for call in reversed(self.calls) if "sql" in call.arguments), "")


class Pause(BaseException):
    """The work cannot go on before the loop has taken this step."""

    def __init__(self, step: Request | Reply) -> None:
        self.step = step


class Desk:
    def __init__(self, request: Request, run: Run, registry: Registry, workspace: Workspace) -> None:
        self.run, self.registry, self.workspace = run, registry, workspace
        self.question = run.state.input  # a follow-up is put so that it stands alone
        self.last = Exchange()  # the turn before
        self.last_query = Exchange()  # the latest recent turn that made one
        self.is_follow_up = False  # the request leans on that turn
        self.earlier = ""  # that turn in short, if the request was left as it is
        self.file = ""  # that the work is on, once that is settled
        self.facts: list[str] = []  # what has been found so far
        self.offered = [spec.name for spec in request.tools]
        self.without: Collection[str] = ()
        self.works: dict[str, Work] = {}
        self.language = ""  # of the answer, if one can be told
        self._request, self._asked, self._tried = request, Counter[str](), set[str]()
        self._made = iter(list(run.state.calls.values()))

    @property
    def leant_on(self) -> str:
        """The question before, if this one needs it and could not be made to stand alone."""
        return clip(self.last.question, 100) if self.is_follow_up and self.earlier else ""

    @property
    def room(self) -> int:
        """How many tokens of evidence one question may bring."""
        return int((self.run.window or 8192) * _ESTIMATE_SHARE) - 600

    def ask(self, form: Form, text: str) -> str:
        """The model's reply in prose. One that was cut off counts as none."""
        reply = self._reply(form, text, None)
        return reply.text.strip() if reply.finish == "stop" else ""

    def fill(self, form: Form, text: str, schema: Json) -> Any:
        """A reply that fits the schema, or None. Where the server cannot see to that, the model gets one more try."""
        for _ in range(2):
            said = self._reply(form, text, schema).text
            with suppress(ValueError):
                is_text = schema.get("type") == "string"
                value = coerced(said.strip(' \n."') if is_text else lenient_json.parse(said)[0], schema)
                if _fits(value, schema):
                    return value
            text += f"\n\nReply with nothing but JSON that fits this schema: {as_json(schema)}"
        return None

    def choose(self, form: Form, text: str, options: Sequence[str]) -> str:
        """One of the options; the last if the model gives none of them."""
        return str(self.fill(form, text, {"type": "string", "enum": list(options)}) or options[-1])

    def agrees(self, form: Form, text: str) -> bool:
        return self.choose(form, text, ("yes", "no")) == "yes"

    def call(self, name: str, /, **arguments: Any) -> ToolResult:
        return self.calls([ToolCall(name, arguments)])[0]

    def calls(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Makes the calls as one step."""
        made = list(islice(self._made, len(calls)))
        if [each.call.name for each in made] != [call.name for call in calls]:
            raise Pause(Reply(calls=tuple(calls), model=HARNESS))
        return [each.result for each in made]

    def look(self, name: str, find: Callable[[], Any]) -> Any:
        """What code finds in the workspace. It is logged, so that the work takes the same path when that changes."""
        if (key := self._key(name)) not in self.run.state.asides:
            # A step of its own, since what it finds may be private, and so decide which model is asked next.
            raise Pause(
                Reply(as_json(with_keys_masked(msgspec.json.decode(as_json(find())))), model=HARNESS, aside=key)
            )
        return msgspec.json.decode(self.run.state.asides[key].text)

    def ask_user(self, question: str) -> str:
        """Their answer; empty if there is nobody to ask, or they decline."""
        name = next((name for name in self.offered if self.registry.find(name).traits.asks_user), None)
        result = self.call(name, question=question) if name else None
        return result.text if result and result.outcome == "ok" else ""

    def today(self) -> str:
        return str(self.look("today", lambda: f"Today is {date.today():%A, %Y-%m-%d}."))

    def hand_over(self, label: str) -> str | None:
        """Has a kind of work try, if it is on offer and has not tried yet."""
        if label not in self.works or label in self._tried:
            return None
        self._tried.add(label)
        return self.works[label].carry_out(self)

    def has_tried(self, label: str) -> bool:
        return label in self._tried

    def converse(self, tools: Collection[str] = ()) -> NoReturn:
        """Leaves the rest of the run to the ordinary loop, with these tools."""
        specs = tuple(spec for spec in self._request.tools if spec.name in tools)
        # Without tools it is shown no calls either: it would copy their form, and take long over their results.
        messages = [each for each in self._request.messages if specs or not each.calls]
        instructions = paragraphs(self._request.instructions, "" if specs else self._abilities())
        raise Pause(replace(self._request, instructions=instructions, tools=specs, messages=messages))

    def words(self, english: str, chinese: str) -> str:
        return chinese if self.language == "zh" else english

    def _abilities(self) -> str:
        """With no tool in view, it would say that it cannot open a file."""
        labels = [label for label, work in self.works.items() if work.examples and label not in (TALKING, KNOWING)]
        return f"If asked what you can do, name these, which you do on request: {'; '.join(labels)}." if labels else ""

    def _reply(self, form: Form, text: str, schema: Json | None) -> ModelReplied:
        if (key := self._key(form.name)) in self.run.state.asides:
            return self.run.state.asides[key]
        turns = [turn for asked, said in form.examples for turn in (Message("user", asked), Message("assistant", said))]
        own = self.run.context.prefix.users_part if form.heeds_user else ""
        request = replace(
            self._request,
            instructions=paragraphs(form.instructions, own),
            messages=[*turns, Message("user", text)],
            tools=(),
            max_output_tokens=min(form.most_tokens, self._request.max_output_tokens or form.most_tokens),
            schema=schema,
            aside=key,
        )
        raise Pause(request)

    def _key(self, name: str) -> str:
        self._asked[name] += 1
        return f"{name} {self._asked[name]}"


def _fits(value: Any, schema: Json) -> bool:
    if "enum" in schema:
        return value in schema["enum"]
    import jsonschema

    return bool(jsonschema.Draft202012Validator(schema).is_valid(value))
