"""Where a small model's work is done: narrow questions to the model, and ordinary calls of tools.

A task is a plain function of the desk. It is run again from its start at each step of the loop. Whatever it
has asked or called before is answered from the log, and the first thing that is new becomes the loop's next step. So
a task holds no state, and is resumed, approved, limited and traced like any other run.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property
from itertools import islice
from typing import Any, NoReturn

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.assist.conversation import last_turns
from longrein.assist.prompts import FORMS, READ_AHEAD, REMARKS, Form
from longrein.core.events import ModelReplied
from longrein.core.messages import HARNESS, Json, Message, Reply, Source, ToolCall, ToolResult
from longrein.core.protocols import Request, Shortcut
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.machine import lenient_json
from longrein.machine.keys import with_keys_masked
from longrein.machine.text import is_mostly_chinese, paragraphs
from longrein.tools.coerce import coerced
from longrein.tools.kit import Host
from longrein.tools.output import as_json

_ESTIMATE_SHARE = 0.55  # of the window, for what a question is about
_FIRST_EXAMPLES = 2


class Match(Struct, frozen=True):
    passage: Source
    strength: float  # from 0 to 1: how much of the request it holds


class Failure(str):
    """An answer that only says why the work came to nothing. No later step may build on it."""


class Pause(BaseException):
    """The work cannot go on before the loop has taken this step."""

    def __init__(self, step: Request | Reply) -> None:
        self.step = step


class Desk:
    def __init__(self, request: Request, run: Run, host: Host, without: Collection[str]) -> None:
        self.run, self.host, self.registry, self.workspace = run, host, host.tools, host.workspace
        self.without, self.offered = without, [spec.name for spec in request.tools]
        self.question = run.state.input
        self.turns = [] if "follow_up" in without else last_turns(run.conversation)
        self.gist = ""  # the request in the model's plain English
        self.place = ""  # the file or table that the model expects to hold the answer
        self.matches: list[Match] = []  # what a search for the request found
        self.goes_on = False  # the request only wants the last answer worked out anew
        self.differences = "other"  # or how the request wants those of two versions: "told" or "saved"
        self.is_first_step = False  # what is found is for a change that follows, and is not the answer
        self.facts: list[str] = []  # what has been found so far
        self.sql = ""  # the query that found them, if one did
        self.thought = ""  # behind the latest reply
        self._request, self._asked = request, Counter[str]()
        self._made = iter(list(run.state.calls.values()))

    @property
    def room(self) -> int:
        """How many tokens of evidence one question may bring."""
        return int((self.run.window or 8192) * _ESTIMATE_SHARE) - 600

    @property
    def gist_without_verb(self) -> str:
        """Every gist begins with Asks, Tells or the like, which says nothing of the matter."""
        return self.gist.partition(" ")[2]

    def has_just_queried(self, table: str) -> bool:
        """Whether the last answer came from that table."""
        return any(table in turn.sql for turn in self.turns[-1:])

    def earlier(self, with_queries: bool = False) -> str:
        last = next((turn for turn in reversed(self.turns) if turn.sql and with_queries), None)
        return "\n".join(["Earlier:", *(turn.shown(turn is last) for turn in self.turns)]) if self.turns else ""

    def requested(self, tokens: int = 300) -> str:
        """The request for a prompt, after the turns before it."""
        return paragraphs(self.earlier(), f"Request: {clip(self.question, tokens)}")

    def briefly(self) -> str:
        """The request for a quick choice: cut short, after the last turns, and with its gist once that is known."""
        lines = [*(turn.shown() for turn in self.turns[-2:]), f"Request: {clip(self.question, 150)}"]
        return "\n".join([*lines, f"({self.gist})"] if self.gist else lines)

    def known(self) -> str:
        """The facts for a prompt."""
        return "Facts:\n" + clip("\n".join(self.facts), self.room // 2) if self.facts else ""

    def ask(self, form: Form, text: str, thinks: bool | None = False) -> str:
        """The model's reply in prose. One that was cut off counts as none."""
        reply = self._reply(form, text, None, thinks)
        return reply.text.strip() if reply.finish == "stop" else ""

    def fill(self, form: Form, text: str, schema: Json, thinks: bool = False, shortcut: Shortcut | None = None) -> Any:
        """A reply that fits the schema, or None. Where the server cannot see to that, the model gets one more try."""
        for is_first in (True, False):
            said = self._reply(form, text, schema, thinks and is_first, shortcut).text
            with suppress(ValueError):
                is_text = schema.get("type") == "string"
                value = coerced(said.strip(' \n."') if is_text else lenient_json.parse(said)[0], schema)
                if _fits(value, schema):
                    return value
            text = paragraphs(text, said if thinks else "", REMARKS["only json"].format(as_json(schema)))
        return None

    @cached_property
    def origin(self) -> str:
        """Where the text that the request wants kept is from: "last", "given", "free" or "found"."""
        return self.classify(FORMS["origin"])

    @property
    def wants_last_answer(self) -> bool:
        return bool(self.turns) and self.origin == "last"

    def choose(self, form: Form, text: str, options: Sequence[str], expected: str = "") -> str:
        """One of the options; the last if the model gives none of them.

        Args:
            expected: What code would choose. A model that agrees after the first examples need not read the rest.
        """
        shortcut = None
        if expected:
            start = turns_of(form)[: 2 * _FIRST_EXAMPLES]
            shortcut = Shortcut(form.instructions, start, lambda said: said.strip(' \n"') == expected)
        return str(self.fill(form, text, {"type": "string", "enum": list(options)}, shortcut=shortcut) or options[-1])

    def classify(self, form: Form, text: str | None = None) -> str:
        """The name of the form's choice that fits the text, which by default is the request's start."""
        text = clip(self.question, 150) if text is None else text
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
        """What code finds in the workspace, once a run. It is logged, so that a task keeps its path if that changes."""
        if (key := f"{name} 1") not in self.run.state.asides:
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

    def converse(self, tools: Collection[str] = (), remark: str = "") -> NoReturn:
        """Leaves the rest of the run to the ordinary loop, with these tools."""
        specs = tuple(spec for spec in self._request.tools if spec.name in tools)
        # Without tools it is shown no calls either: it would copy their form, and take long over their results.
        messages = [each for each in self._request.messages if specs or not each.calls]
        instructions = paragraphs(self._request.instructions, remark)
        raise Pause(replace(self._request, instructions=instructions, tools=specs, messages=messages))

    @property
    def is_in_chinese(self) -> bool:
        return is_mostly_chinese(self.question.partition("\n\n")[0])  # piped input follows it

    def words(self, english: str, chinese: str) -> str:
        return chinese if self.is_in_chinese else english

    def _reply(
        self, form: Form, text: str, schema: Json | None, thinks: bool | None, shortcut: Shortcut | None = None
    ) -> ModelReplied:
        if (key := self._key(form.name)) in self.run.state.asides:
            self.thought = self.run.state.asides[key].reasoning
            return self.run.state.asides[key]
        request = replace(self._posed(form, text, thinks), schema=schema, aside=key, later=self._later)
        raise Pause(replace(request, shortcut=shortcut))

    def _posed(self, form: Form, text: str, thinks: bool | None) -> Request:
        own = self.run.conversation.prefix.users_part if form.heeds_user else ""
        return replace(
            self._request,
            instructions=paragraphs(form.instructions, own),
            messages=[*turns_of(form), Message("user", text)],
            tools=(),
            max_output_tokens=min(form.most_tokens, self._request.max_output_tokens or form.most_tokens),
            aside=form.name,
            thinks=thinks,
            cues=(form.opening, form.closing.format(language=self.words("English", "Chinese (用中文)"))),
        )

    def _later(self) -> list[Request]:
        return [self._posed(FORMS[name], "", thinks) for name, thinks in READ_AHEAD]

    def _key(self, name: str) -> str:
        self._asked[name] += 1
        return f"{name} {self._asked[name]}"


def turns_of(form: Form) -> list[Message]:
    replies = {asked: as_json(form.choices[said]) if form.choices else said for asked, said in form.examples.items()}
    return [each for asked, said in replies.items() for each in (Message("user", asked), Message("assistant", said))]


def form_of(**properties: Json) -> Json:
    """The schema of an object that has just these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _fits(value: Any, schema: Json) -> bool:
    if "enum" in schema:
        return value in schema["enum"]
    import jsonschema

    return bool(jsonschema.Draft202012Validator(schema).is_valid(value))
