"""Holds a run's answer to a type or a JSON Schema."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from longrein.core.errors import ConfigError
from longrein.core.events import Nudged
from longrein.core.hooks import Ending, Middleware
from longrein.core.messages import Json, Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine import lenient_json
from longrein.tools.coerce import coerced, takes_text, with_digits_kept
from longrein.tools.given_schema import SchemaAdapter, checked_schema
from longrein.tools.output import for_the_model, json_value
from longrein.tools.schema import TypeAdapter, flattened

OUTPUT_CORRECTIONS = 2

_OPENING = re.compile(r"[{\[]")


class TypedOutput:
    """Sends an answer back until it is JSON of the type that the caller asked for."""

    def __init__(self, adapter: TypeAdapter | SchemaAdapter) -> None:
        self._adapter, self.flat_schema = adapter, flattened(adapter.schema)
        self.schema: Json | None = adapter.schema

    def parse(self, answer: str) -> Any:
        """The answer as the caller's type. Raises `ValueError`."""
        problems, by_fields_given = list[ValueError](), dict[int, list[Any]]()
        for candidate in _json_in(answer):
            try:
                value = coerced(self._read(candidate), self.flat_schema)
                given = len(value.keys() & self.flat_schema.get("properties", {})) if isinstance(value, dict) else 0
                converted = self.converted(value)
                by_fields_given.setdefault(given, []).append(converted)
            except ValueError as error:
                problems.append(error)
        if by_fields_given:
            first, *others = by_fields_given[max(by_fields_given)]
            if any(other != first for other in others):
                raise ValueError("it holds more than one value that fits")
            return first
        if takes_text(self.flat_schema):
            return self.converted(coerced(answer.strip(), self.flat_schema))
        raise problems[0]

    def _read(self, text: str) -> Any:
        value = lenient_json.parse(text)[0]
        if isinstance(self._adapter, TypeAdapter):
            with suppress(ValueError, LookupError, TypeError):  # it had to be repaired
                return with_digits_kept(value, json.loads(text, parse_float=str), self.flat_schema)
        return value

    def converted(self, value: Any) -> Any:
        """A JSON value as the caller's type. Raises `ValueError`."""
        try:
            return self._adapter.convert(value)
        except ValueError:
            raise
        except Exception as error:  # from the type's own validator
            raise ValueError(f"{type(error).__name__}: {error}") from error

    def adopted(self, value: Any) -> Any:
        """What code has made, as the caller's type. Raises `ValueError`."""
        with suppress(Exception):
            return self._adapter.adopt(value)
        return self.converted(json_value(value))

    def json_of(self, answer: str) -> Any:
        return json_value(self.parse(answer))

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        if ending.status != "ok":
            return ending
        try:
            self.parse(run.state.answer)
        except ValueError as error:
            if run.state.nudges["output"] >= OUTPUT_CORRECTIONS:
                return Ending("failed", say("answer-does-not-fit", error))
            run.record(
                Nudged("output", f"That is not JSON of the schema: {error}. Reply with the corrected JSON alone.")
            )
            return None
        return ending


class PlainText(TypedOutput):
    """`output=str`: the model is told of no schema, and the answer is the output."""

    def __init__(self) -> None:
        self.schema, self.flat_schema = None, {}

    def parse(self, answer: str) -> str:
        return answer.strip()

    def converted(self, value: Any) -> str:
        return for_the_model(value)

    adopted = converted


def typed_output(kind: Any) -> TypedOutput | None:
    """The check for a type hint or a JSON Schema."""
    if kind is None or isinstance(kind, TypedOutput):
        return kind
    if kind is str:
        return PlainText()
    if isinstance(kind, Mapping):
        return of_schema(checked_schema(kind))
    try:
        return TypedOutput(TypeAdapter(kind))
    except Exception as error:
        raise ConfigError(f"output={kind!r} is not a type that JSON can express: {error}") from error


def of_schema(schema: Json) -> TypedOutput:
    """The check for a schema that is known to be sound. The output stays JSON."""
    return TypedOutput(SchemaAdapter(schema))


def _json_in(answer: str) -> list[str]:
    """What may be the JSON, longest first. Models put a sentence or a code fence around it, however they are asked."""
    if fenced := re.search(r"^```\w*\n(.*?)^```", answer, re.DOTALL | re.MULTILINE):
        return [fenced[1]]
    candidates, position = [], 0
    while not answer.lstrip().startswith('"') and (opening := _OPENING.search(answer, position)):
        position = lenient_json.value_end(answer, opening.start()) or len(answer)
        candidates.append(answer[opening.start() : position])
    return sorted(candidates, key=len, reverse=True) or [answer]


class ConstrainedOutput(Middleware):
    """Holds the answer to the caller's type on a server that can, once there is no tool that it might call instead."""

    phase = "fit"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        if run.state.output_schema and request.purpose == "step" and not (request.tools or request.aside):
            request = replace(request, schema=run.state.output_schema)
        return proceed(request)
