"""Where a small model's work is done: narrow questions to the model, and ordinary calls of tools.

A task is a plain function of the desk. It is run again from its start at each step of the loop. Whatever it
has asked or called before is answered from the log, and the first thing that is new becomes the loop's next step. So
a task holds no state, and is resumed, approved, limited and traced like any other run.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from pkgutil import resolve_name
from typing import Any, NoReturn

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.assist.prompts import FORMS, REMARKS, Form, Task
from longrein.core.events import ModelReplied
from longrein.core.messages import HARNESS, Json, Message, Reply, ToolCall, ToolResult
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.machine import lenient_json
from longrein.machine.keys import with_keys_masked
from longrein.machine.text import paragraphs
from longrein.tools.coerce import coerced
from longrein.tools.kit import Host
from longrein.tools.output import as_json

_ESTIMATE_SHARE = 0.55  # of the window, for what a question is about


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
    def __init__(self, request: Request, run: Run, host: Host) -> None:
        self.run, self.host, self.registry, self.workspace = run, host, host.tools, host.workspace
        self.question = run.state.input  # a follow-up is put so that it stands alone
        self.last = Exchange()  # the turn before
        self.last_query = Exchange()  # the latest recent turn that made one
        self.is_follow_up = False  # the request leans on that turn
        self.earlier = ""  # that turn in short, if the request was left as it is
        self.file = ""  # that the work is on, once that is settled
        self.facts: list[str] = []  # what has been found so far
        self.offered = [spec.name for spec in request.tools]
        self.without: Collection[str] = ()
        self.tasks: dict[str, Task] = {}  # those on offer, by name
        self.language = ""  # of the answer, if one can be told
        self._request, self._asked, self._tried = request, Counter[str](), set[str]()
        self._made = iter(list(run.state.calls.values()))

    @property
    def leant_on(self) -> str:
        """The question before, if this one needs it and could not be made to stand alone."""
        return clip(self.last.question, 100) if self.is_follow_up and self.earlier else ""

    def mood(self) -> str:
        """Whether the request is an "order", a "question" or "small_talk"."""
        return self.classify(FORMS["mood"], clip(self.question, 150))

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
            text += "\n\n" + REMARKS["only json"].format(as_json(schema))
        return None

    def choose(self, form: Form, text: str, options: Sequence[str]) -> str:
        """One of the options; the last if the model gives none of them."""
        return str(self.fill(form, text, {"type": "string", "enum": list(options)}) or options[-1])

    def classify(self, form: Form, text: str) -> str:
        """The name of one of the form's own choices."""
        names = {choice: name for name, choice in form.choices.items()}
        return names[self.choose(form, text, list(names))]

    def call(self, name: str, /, **arguments: Any) -> ToolResult:
        return self.calls([ToolCall(name, arguments)])[0]

    def calls(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Makes the calls as one step."""
        made = list(islice(self._made, len(calls)))
        if [each.call.name for each in made] != [call.name for call in calls]:
            raise Pause(Reply(calls=tuple(calls), model=HARNESS))
        return [each.result for each in made]

    def look(self, name: str, find: Callable[[], Any]) -> Any:
        """What code finds in the workspace. It is logged, so that a task takes the same path when that changes."""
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

    def hand_over(self, name: str) -> str | None:
        """Has a task try, if it is on offer and has not tried yet."""
        if name not in self.tasks or name in self._tried:
            return None
        self._tried.add(name)
        return self.carry_out(self.tasks[name].function, *self.tasks[name].arguments)

    def carry_out(self, function: str, *arguments: str) -> str | None:
        answer: str | None = resolve_name(f"longrein.assist.tasks.{function}")(self, *arguments)
        return answer

    def has_tried(self, name: str) -> bool:
        return name in self._tried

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
        """What to tell a model that has no tool in view, lest it say that it cannot open a file."""
        labels = [task.label for task in self.tasks.values() if task.examples and task.name not in ("talk", "know")]
        return REMARKS["abilities"].format("; ".join(labels)) if labels else ""

    def _reply(self, form: Form, text: str, schema: Json | None) -> ModelReplied:
        if (key := self._key(form.name)) in self.run.state.asides:
            return self.run.state.asides[key]
        turns = []
        for asked, said in form.examples.items():
            turns += [
                Message("user", asked),
                Message("assistant", as_json(form.choices[said]) if form.choices else said),
            ]
        own = self.run.conversation.prefix.users_part if form.heeds_user else ""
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
