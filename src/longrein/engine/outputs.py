"""Which type a stored run's output has, and the output as that type."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_type_hints

from msgspec.structs import replace

from longrein.core.errors import ConfigError
from longrein.core.events import RunStarted
from longrein.core.state import RunState
from longrein.engine.result import Result, result_of
from longrein.guards.typed_output import TypedOutput, of_schema, typed_output
from longrein.tools.output import for_the_model, json_value


def output_for(started: RunStarted, given: Any, agents: TypedOutput | None) -> TypedOutput | None:
    """The type that is given now; or else the agent's, if the run began with that; or else the logged schema."""
    if output := typed_output(given) or (agents if started.has_agents_output else None):
        return output
    return None if started.output_schema is None else of_schema(started.output_schema)


def typed_result(
    state: RunState, session: str, output: TypedOutput | None, workflow: Callable[..., Any] | None = None
) -> Result:
    result = result_of(state, session)
    if result.status != "ok":
        return result
    has_stored_value = state.is_workflow and (result.output is not None or state.answer == for_the_model(None))
    if not has_stored_value:
        try:
            return replace(result, output=output.parse(state.answer)) if output else result
        except ValueError as error:
            raise ConfigError(f"Run {state.run_id} has ended with an answer of another type: {error}.") from None
    with suppress(ConfigError, KeyError, NameError, TypeError, ValueError):  # it stays JSON if no type fits it
        if output := output or typed_output(get_type_hints(workflow)["return"]):
            restored = output.converted(result.output)
            if json_value(restored) == result.output:  # or a validator has changed it a second time
                return replace(result, output=restored)
    return result
