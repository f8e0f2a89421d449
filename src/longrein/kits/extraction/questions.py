"""Puts a form to the model, and reads its reply. The prompts are in `prompts.yaml`."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longrein.core.errors import ToolError
from longrein.core.messages import Json, Message
from longrein.core.protocols import Ask, Profile, Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.kits.extraction.checking import Copy
from longrein.kits.extraction.doubts import Doubts
from longrein.kits.extraction.fields import Field, Kind, fields_from
from longrein.machine import lenient_json
from longrein.machine.text import folded, paragraphs
from longrein.tools.output import as_json

_SMALL_ROOM, _ROOM = 900, 16_000  # tokens of a document that are shown whole. A CPU reads some 60 a second
_TOKENS_A_FIELD, _TOKENS_OF_ITEMS = 150, 2000  # in a small model's reply, which may otherwise never end
_WORDS = {"type": ["string", "null"]}
_VALUES: dict[Kind, Json] = {
    "list": {"type": "array", "items": {"type": "string"}},
    "flag": {"type": ["boolean", "null"]},
}


class CutShortError(ToolError):
    pass


class Example(Struct, frozen=True):
    document: str
    fields: list[str] = []
    reply: Any = None


class Prompt(Struct, frozen=True):
    instructions: str
    question: str
    examples: list[Example] = []  # for a small model only
    remarks: dict[str, str] = {}


@cache
def prompts() -> dict[str, Prompt]:
    return msgspec.yaml.decode(Path(__file__).with_name("prompts.yaml").read_bytes(), type=dict[str, Prompt])


def room_for(profile: Profile) -> int:
    return min(_SMALL_ROOM if profile.small else _ROOM, (profile.window or 2 * _ROOM) // 2)


class Questioner:
    def __init__(self, run: Run, ask: Ask, own_instructions: str) -> None:
        self._run, self._ask, self._own = run, ask, own_instructions
        profile = run.model.profile(run.abort)
        self.is_small, self.room = profile.small, room_for(profile)

    @property
    def may_ask_more(self) -> bool:
        return self._run.state.limits.max_steps != len(self._run.state.asides)

    def form(self, document: str, fields: Sequence[Field], doubts: Doubts) -> dict[str, Copy]:
        """What the model copies for each field. It has one chance to correct those that code doubts."""
        prompt, most_tokens = prompts()["form"], _TOKENS_A_FIELD * len(fields) + 100
        reply = self._reply("form", document, fields, _schema_of(fields, with_quotes=True), most_tokens)
        copies = _copies(reply, fields)
        found = [(field, *each) for field in fields for each in doubts.of(field, copies[field.name])]
        if not found or not self.may_ask_more:
            return copies
        doubted = list(dict.fromkeys(field for field, *_ in found))
        remarks = [prompt.remarks[doubt].format(field=field.name, words=words) for field, doubt, words in found[:20]]
        turns = [_as_written(reply), "\n".join([*remarks, prompt.remarks["again"]])]
        with suppress(ToolError):
            reply = self._reply("form", document, fields, _schema_of(doubted, with_quotes=True), most_tokens, turns)
            second = _copies(reply, doubted)
            copies |= {each.name: doubts.settled(each, copies[each.name], second[each.name]) for each in doubted}
        return copies

    def items(self, document: str, fields: Sequence[Field]) -> list[dict[str, Copy]]:
        """`form`, for each item in the document."""
        schema = _object({"items": {"type": "array", "items": _schema_of(fields)}})
        items = self._reply("items", document, fields, schema, _TOKENS_OF_ITEMS)["items"]
        return [_copies(item, fields) for item in items if isinstance(item, dict)]

    def answer_in(self, sentence: str, field: Field) -> str | bool | None:
        """What the sentence alone says of a flag or a choice, if anything."""
        answers: dict[str, str | bool] = {each: each for each in field.choices} or {"yes": True, "no": False}
        schema = _object({"answer": {"type": "string", "enum": [*answers, "it does not say"]}})
        return answers.get(str(self._reply("sentence", sentence, [field], schema, 100).get("answer")))

    def wordings(self, language: str, fields: Sequence[Field]) -> dict[str, str]:
        """The words in which a document would state each field, which its description may lack."""
        schema = _object({field.name: {"type": "string"} for field in fields})
        with suppress(ToolError):  # they only help
            copies = _copies(self._reply("wordings", language, fields, schema, 80 * len(fields)), fields)
            return {name: str(copy.value or "") for name, copy in copies.items()}
        return {field.name: "" for field in fields}

    def proposal(self, document: str, by_item: bool) -> list[Field]:
        """Fields that suit documents like this one."""
        kinds = {"type": "string", "enum": ["text", "number", "date"]}
        field = _object({"name": {"type": "string"}, "type": kinds, "description": {"type": "string"}})
        schema = _object({"fields": {"type": "array", "items": field, "maxItems": 8}})
        proposed = {}
        for each in self._reply("proposal for items" if by_item else "proposal", document, (), schema, 500)["fields"]:
            with suppress(ToolError, TypeError, KeyError):
                [made] = fields_from(["{name}:{type}:{description}".format(**each)])
                proposed[folded(made.name)] = made
        return list(proposed.values())

    def _reply(
        self,
        name: str,
        document: str,
        fields: Sequence[Field],
        schema: Json,
        most_tokens: int,
        turns: Sequence[str] = (),
    ) -> Json:
        """Raises `ToolError` if two tries bring no JSON of the schema. `turns` follow the question."""
        prompt, said = prompts()[name], list[str]()
        for example in prompt.examples if self.is_small else ():
            said += [
                _question(prompt, example.document.strip(), fields_from(example.fields)),
                _as_written(example.reply),
            ]
        said += [_question(prompt, document, fields), *turns]
        # A small model has seen the shape in the examples, and would copy the dots.
        shape = "" if self.is_small and prompt.examples else f"Reply with JSON alone: {as_json(_blank(schema))}"
        for ending in (shape, f"Reply with JSON of this schema: {as_json(schema)}"):
            texts = [*said[:-1], paragraphs(said[-1], ending)]
            reply = self._ask(
                Request(
                    model=self._run.model,
                    instructions=paragraphs(prompt.instructions, self._own),
                    messages=[Message("assistant" if at % 2 else "user", text) for at, text in enumerate(texts)],
                    max_output_tokens=most_tokens if self.is_small else None,
                    schema=schema,
                    aside=f"{name} {hashlib.sha256(msgspec.json.encode(texts)).hexdigest()[:8]}",
                )
            )
            if reply.finish != "stop":
                raise CutShortError(say("reply-cut-short" if reply.finish == "length" else "reply-filtered"))
            with suppress(ValueError):
                return _fitted(lenient_json.parse(_from_first_bracket(reply.text))[0], schema)
        raise ToolError(say("form-not-filled"))


def _question(prompt: Prompt, document: str, fields: Sequence[Field]) -> str:
    lines = (
        f"- {each.name} ({'|'.join(each.choices) or each.kind}): {each.description}".rstrip(": ") for each in fields
    )
    return prompt.question.format(document=document, fields="\n".join(lines))


def _as_written(reply: Any) -> str:
    """JSON with its usual spaces. After examples without them, a small model gives null for what is plainly there."""
    return json.dumps(reply, ensure_ascii=False)


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _schema_of(fields: Sequence[Field], with_quotes: bool = False) -> Json:
    """The form. A model that first quotes a number's label takes the wrong one of several less often."""

    def one(field: Field) -> Json:
        value = {**_WORDS, "enum": [*field.choices, None]} if field.choices else _VALUES.get(field.kind, _WORDS)
        return (
            _object({"quote": _WORDS, "value": value})
            if field.is_judged or (with_quotes and field.kind == "number")
            else value
        )

    return _object({field.name: one(field) for field in fields})


def _blank(schema: Json) -> Any:
    """The reply's shape, for a server that holds no reply to a schema."""
    if "properties" in schema:
        return {name: _blank(each) for name, each in schema["properties"].items()}
    return [_blank(schema["items"])] if "items" in schema else "…"


def _from_first_bracket(text: str) -> str:
    return text[min((at for at in map(text.find, "{[") if at >= 0), default=0) :]


def _fitted(reply: Any, schema: Json) -> Json:
    """The reply as an object with the schema's names. Raises `ValueError` if it is about something else."""
    names = schema["properties"]
    wraps_a_list = len(names) == 1 and "properties" in next(iter(names.values())).get("items", {})
    if isinstance(reply, list) and wraps_a_list:
        return dict.fromkeys(names, reply)
    if isinstance(reply, dict) and wraps_a_list:
        if all(isinstance(reply.get(name), list) for name in names):
            return reply
    elif isinstance(reply, dict) and set(map(folded, reply)) & set(map(folded, names)):
        return reply
    raise ValueError("it does not fit")


def _copies(reply: Json, fields: Sequence[Field]) -> dict[str, Copy]:
    given = {folded(name): value for name, value in reply.items()}
    return {field.name: Copy.of(given.get(folded(field.name))) for field in fields}
