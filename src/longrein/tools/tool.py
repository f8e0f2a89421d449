"""A function that a model may call."""

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, overload

import msgspec
from msgspec.structs import asdict

from longrein.core.abort import Abort
from longrein.core.bugs import report_bug
from longrein.core.caller import Context, is_context
from longrein.core.errors import ConfigError, ToolError
from longrein.core.messages import Json, ToolCall, ToolSpec
from longrein.core.run import Run
from longrein.tools.approval_rule import ApprovalRule
from longrein.tools.coerce import coerced
from longrein.tools.schema import (
    TypeAdapter,
    describe_function,
    flattened,
    parameter_adapter,
    parameters_of,
    validator_of,
)
from longrein.tools.traits import Traits

P = ParamSpec("P")
R = TypeVar("R")


class Tool(Generic[P, R]):
    """A function with its schema and traits, made by `tool`. Calling it calls the function."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        schema: Json | None = None,
        **traits: Any,
    ) -> None:
        if not callable(function):
            raise ConfigError(f"A tool must be a function, not {function!r}.")
        update_wrapper(self, function, updated=())
        self.function = function
        self.name: str = name or getattr(getattr(function, "func", function), "__name__", "")
        self.traits = Traits(**traits)
        self.is_built_in = False
        self.secrets: set[str] = set()  # keys that it holds, to be kept out of the log
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", self.name):
            raise ConfigError(
                f"{self.name!r} cannot be a tool's name. Give it name= of 1 to 64 letters, digits, _ or -."
            )
        if self.traits.read_only and self.traits.changes_workspace:
            raise ConfigError(f"Tool {self.name} cannot be read_only and change the workspace.")
        if isinstance(self.traits.examples, str):
            raise ConfigError(f"The examples of tool {self.name} must be a list, even of one request.")
        if self.traits.timeout is not None and not self.traits.timeout > 0:
            raise ConfigError(f"The timeout of tool {self.name} must be above zero.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ConfigError(f"Tool {self.name} is a generator. Return its whole result instead.")
        prose, notes = describe_function(function)
        self._adapters: dict[str, TypeAdapter] | None = None
        self._run_parameter: str | None = None
        self._abort_parameter: str | None = None
        self._context_parameter: str | None = None
        parameters = self._from_hints(notes) if schema is None else self._from_schema(schema)
        self.spec = ToolSpec(self.name, prose if description is None else description, parameters)
        rule = self.traits.approval
        self._needs_approval = ApprovalRule(rule, self.name, parameters["properties"]) if callable(rule) else None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]":
        """Lets `tool` decorate a method."""
        if instance is None:
            return self
        return Tool(
            self.function.__get__(instance, owner),
            name=self.name,
            description=self.spec.description,
            schema=self.spec.parameters if self._adapters is None else None,
            **asdict(self.traits),
        )

    @property
    def stops_itself(self) -> bool:
        """Whether it takes an `Abort`, and so has stopped all its work by the time it returns."""
        return self._abort_parameter is not None

    def checked(self, arguments: Json) -> Json:
        """The arguments as they will be used. Raises `ToolError`, naming every fault."""
        arguments = coerced(arguments, self.spec.parameters)
        if self._adapters is None:
            problems = [
                f"{'.'.join(map(str, error.path))} {error.message[:200]}".strip()
                for error in self._validator.iter_errors(arguments)
            ]
        else:
            required = self.spec.parameters["required"]
            problems = [f"{name} is missing" for name in required if name not in arguments]
            problems += filter(None, (self._problem(name, value) for name, value in arguments.items()))
        if problems:
            raise ToolError(f"Invalid arguments: {'; '.join(problems)}. Call it again as {self.usage()}.")
        return dict(arguments)

    def needs_approval(self, call: ToolCall, run: Run) -> bool:
        """Whether this call asks. It does if the rule fails, so that no fault in that lets a call through."""
        if not self._needs_approval:
            return bool(self.traits.approval)
        parameters = inspect.signature(self.function).parameters.values()
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        try:
            return self._needs_approval(defaults | self._values(call.arguments), replace(run.ctx, call_id=call.id))
        except Exception as error:
            report_bug(f"The approval rule of {self.name}", error, run.journal.redactor.redact)
            run.warn(f"rule {self.name}", f"The approval rule of {self.name} raised {type(error).__name__}: {error}")
            return True

    def _values(self, arguments: Json) -> dict[str, Any]:
        return {k: self._adapters[k].convert(v) for k, v in arguments.items()} if self._adapters else dict(arguments)

    def call(self, arguments: Json, run: Run | None, abort: Abort | None = None, call_id: str = "") -> Any:
        values = self._values(arguments)
        if self._context_parameter:
            values[self._context_parameter] = replace(run.ctx, call_id=call_id) if run else Context()
        if self._run_parameter:
            values[self._run_parameter] = run
        if self._abort_parameter:
            values[self._abort_parameter] = abort
        function: Callable[..., Any] = self.function
        return function(**values)

    def release(self) -> None:
        """Let go of anything that is held between calls."""

    def usage(self) -> str:
        """How to call it, such as `stock(item: string, unit?: "box"|"piece")`."""
        required = self.spec.parameters.get("required", ())
        parameters = self.spec.parameters["properties"].items()
        listed = (f"{name}{'' if name in required else '?'}: {_type_name(schema)}" for name, schema in parameters)
        return f"{self.name}({', '.join(listed)})"

    def _problem(self, name: str, value: Any) -> str | None:
        if not self._adapters or name not in self._adapters:
            return f"there is no parameter {name}"
        try:
            self._adapters[name].convert(value)
        except ValueError as error:
            return f"{name}: {error}"
        except Exception as error:  # from the type's own validator
            return f"{name}: {type(error).__name__}: {error}"
        return None

    def _from_hints(self, notes: dict[str, str]) -> Json:
        try:
            parameters = parameters_of(self.function)
        except (NameError, ValueError) as error:
            raise ConfigError(f"Cannot read the parameters of tool {self.name}: {error}.") from error
        self._adapters, properties, required = {}, {}, []
        for position, parameter in enumerate(parameters):
            if parameter.annotation in (Run, Run | None):
                self._run_parameter = parameter.name
            elif is_context(parameter.annotation):
                self._context_parameter = parameter.name
            elif parameter.annotation is Abort:
                self._abort_parameter = parameter.name
            elif (position, parameter.name) != (0, "self"):
                adapter = self._adapters[parameter.name] = parameter_adapter(self.name, parameter)
                schema = properties[parameter.name] = dict(adapter.schema)
                if parameter.name in notes:
                    schema.setdefault("description", notes[parameter.name])
                default = getattr(parameter.default, "value", parameter.default)
                if parameter.default is parameter.empty:
                    required.append(parameter.name)
                elif type(default) in (str, int, float, bool) and default != "":
                    schema["default"] = default
        return {"type": "object", "properties": properties, "required": required}

    def _from_schema(self, schema: Json) -> Json:
        import jsonschema

        try:
            jsonschema.validators.validator_for(schema).check_schema(schema)
        except (jsonschema.SchemaError, TypeError) as error:
            reason = getattr(error, "message", error)
            raise ConfigError(f"The schema of tool {self.name} is not valid JSON Schema: {reason}.") from error
        flat = {"type": "object", "properties": {}} | flattened(schema)
        if flat["type"] != "object":
            raise ConfigError(f'The schema of tool {self.name} must have the type "object".')
        self._given_schema = schema
        with suppress(NameError, ValueError, TypeError):
            parameters = inspect.signature(self.function, eval_str=True).parameters
            self._context_parameter = next((n for n, each in parameters.items() if is_context(each.annotation)), None)
        return flat

    @cached_property
    def _validator(self) -> Any:
        return validator_of(self._given_schema)


def _type_name(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "enum" in schema:
        return "|".join(msgspec.json.encode(choice).decode() for choice in schema["enum"])
    if "anyOf" in schema:
        return "|".join(map(_type_name, schema["anyOf"]))
    if "properties" in schema:
        return "{" + ", ".join(f"{name}: {_type_name(child)}" for name, child in schema["properties"].items()) + "}"
    return f"[{_type_name(schema['items'])}]" if "items" in schema else str(schema.get("type", "any"))


@overload
def tool(function: Callable[P, R], /, **options: Any) -> Tool[P, R]: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Json | None = None,
    read_only: bool = False,
    network: bool = False,
    outside_text: bool | None = None,
    changes_workspace: bool | Callable[[Json], str | Path] = False,
    repeatable: bool = False,
    approval: bool | Callable[..., bool] = False,
    timeout: float | None = None,
    examples: Sequence[str] = (),
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[P, R] | None = None, /, **options: Any) -> Any:
    """Make a function, plain or async, into a tool.

    Args:
        name: By default, the function's.
        description: By default, its docstring.
        schema: A JSON Schema for the arguments, in place of the type hints.
        read_only: It changes nothing, so it may run beside other calls and again after a crash.
        network: It sends its arguments off this machine, so it is closed to a session that has read a private file.
        outside_text: Its results may hold a stranger's words. By default, if it uses the network.
        changes_workspace: Undo covers it. True for any file, or a function from the arguments to the one path.
        repeatable: Calling it again with the same arguments is normal, as when polling or rolling a die.
        approval: Each call waits for a person's approval, unless a rule allows it. A function is given the
            arguments that it names, and the `Context` as `ctx`, and says whether this call does.
        timeout: Seconds, in place of the agent's `tool_timeout`.
        examples: Requests that call for it, which help a small model to find it.
    """
    if function is None:
        return lambda decorated: Tool(decorated, **options)
    return Tool(function, **options)
