"""Reviews that keep a run from ending `ok` on something that is not a whole answer."""

import re
from collections.abc import Callable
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
from longrein.tools.coerce import coerced
from longrein.tools.schema import TypeAdapter

OUTPUT_CORRECTIONS = 2

_OPENING = re.compile(r"[{\[]")


def whole_answer(ending: Ending, run: Run) -> Ending | None:
    reply, nudges = run.state.reply, run.state.nudges
    if ending.status != "ok" or reply is None:
        return ending
    if reply.finish == "filtered":
        return Ending("failed", say("content-filter"), "refused")
    if not run.state.answer.strip():
        if not nudges["empty"]:
            run.record(Nudged("empty", "Your reply was empty. Call a tool, or give your answer now."))
            return None
        if reply.finish == "length":
            return Ending("failed", say("output-limit-before-answer"))
        cause = "reasoned but gave no answer" if reply.reasoning else "gave an empty reply"
        return Ending("failed", f"The model {cause}, twice. Try again, or choose another model.")
    if reply.finish == "length":
        if nudges["continue"] or run.state.limit_reached():
            return Ending("budget", say("output-limit"))
        run.record(Nudged("continue", "Your answer was cut off. Continue exactly where it stopped, repeating nothing."))
        return None
    return ending


def offer_to_drop_results(ending: Ending, run: Run) -> Ending:
    """Tells the user how to drop text that a provider refuses, since it would fail every later turn as well."""
    if ending.fault != "refused" or not run.conversation.latest_results():
        return ending
    offer = "If a tool's result is the cause, remove the latest with /drop (or -c --drop-results) and ask again."
    return Ending(ending.status, f"{ending.reason} {offer}", ending.fault)


class TypedOutput:
    """Sends an answer back until it is JSON of the type that the caller asked for."""

    def __init__(self, kind: Any) -> None:
        try:
            self._adapter = TypeAdapter(kind)
        except Exception as error:
            raise ConfigError(f"output={kind!r} is not a type that JSON can express.") from error
        self.schema = self._adapter.schema

    def parse(self, answer: str) -> Any:
        """The answer as the caller's type. Raises `ValueError`."""
        problems = []
        for candidate in _json_in(answer):
            try:
                return self._converted(coerced(lenient_json.parse(candidate)[0], self.schema))
            except ValueError as error:
                problems.append(error)
        if self.schema.get("type") == "string":
            return self._converted(coerced(answer.strip(), self.schema))
        raise problems[0]

    def _converted(self, value: Any) -> Any:
        return self._adapter.convert(value)

    def __call__(self, ending: Ending, run: Run) -> Ending | None:
        if ending.status != "ok":
            return ending
        try:
            self.parse(run.state.answer)
        except ValueError as error:
            if run.state.nudges["output"] >= OUTPUT_CORRECTIONS:
                return Ending("failed", f"The answer does not fit the output type: {error}.")
            run.record(
                Nudged("output", f"That is not JSON of the schema: {error}. Reply with the corrected JSON alone.")
            )
            return None
        return ending


class StoredOutput(TypedOutput):
    """Holds an answer to the logged schema, for a run that goes on without its caller's type. It stays JSON."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema

    def _converted(self, value: Any) -> Any:
        import jsonschema

        if problem := next(jsonschema.Draft202012Validator(self.schema).iter_errors(value), None):
            raise ValueError(problem.message)
        return value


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
