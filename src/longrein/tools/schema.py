"""A function's parameters as one flat JSON Schema, and checked arguments as the values that it expects."""

import dataclasses
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints
from urllib.parse import unquote

import msgspec

from longrein.core.errors import ConfigError
from longrein.core.messages import Json

_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number"}
_HOLDS_SCHEMAS = ("items", "additionalProperties", "anyOf", "oneOf", "allOf", "prefixItems")


class TypeAdapter:
    """One type hint's schema, and the conversion of JSON to it. pydantic is used only for its own types."""

    def __init__(self, hint: Any) -> None:
        self._convert: Callable[[Any], Any]
        self.adopt: Callable[[Any], Any]  # as `convert`, for Python's objects. An instance of the type is left alone
        if any(_is_pydantic(part) for part in _parts(hint)):
            import pydantic

            adapter = pydantic.TypeAdapter(hint)
            schema, self.adopt = adapter.json_schema(), adapter.validate_python
            self._convert = lambda value: adapter.validate_json(json.dumps(value))  # a strict type takes no dict
        else:
            schema = msgspec.json.schema(hint, schema_hook=_path_schema)
            self._convert = lambda value: _with_defaults(msgspec.convert(value, hint, str_keys=True, dec_hook=_path))
            self.adopt = self._convert
        for part in _parts(hint):
            if isinstance(part, type) and (fields := schema.get("$defs", {}).get(part.__name__, {}).get("properties")):
                for name, field_hint in _field_hints(part).items():
                    _describe(fields.get(name, {}), field_hint)
        self.schema = _describe(flattened(schema), hint)

    def convert(self, value: Any) -> Any:
        """The value as the type. Raises `ValueError`, with one line that says what is wrong."""
        try:
            return self._convert(value)
        except msgspec.ValidationError as error:
            choices = self.schema.get("enum")
            raise ValueError(f"{error}; choose from {choices}" if choices else str(error)) from None
        except ValueError as error:
            problems = error.errors() if hasattr(error, "errors") else [{"loc": (), "msg": str(error)}]
            raise ValueError(
                "; ".join(f"{'.'.join(map(str, p['loc']))} {p['msg']}".strip() for p in problems)
            ) from None


def _with_defaults(value: Any) -> Any:
    """Sets the dataclass fields that msgspec has left to the class's defaults, and so would leave out of JSON."""
    within: Iterable[Any] = value if isinstance(value, list | tuple) else ()
    if dataclasses.is_dataclass(value):
        within = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
        for field in dataclasses.fields(value):
            if field.default is not dataclasses.MISSING:
                getattr(value, "__dict__", {}).setdefault(field.name, field.default)
    elif isinstance(value, dict | msgspec.Struct):
        within = value.values() if isinstance(value, dict) else msgspec.structs.astuple(value)
    for each in within:
        _with_defaults(each)
    return value


def describe_function(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The docstring's prose, and what it says of each parameter (Google, NumPy or reST style)."""
    doc = inspect.getdoc(getattr(function, "func", function)) or ""
    if not re.search(r"^(\w[\w ]*:\s*$|:param|-{3,}$)", doc, re.MULTILINE):
        return doc, {}
    import docstring_parser

    parsed = docstring_parser.parse(doc)
    return (parsed.description or "").strip(), {p.arg_name: p.description for p in parsed.params if p.description}


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    if inspect.ismethod(function) and inspect.isfunction(function.__func__):
        return _kept_parameters(function.__func__)[1:]
    return list(inspect.signature(function, eval_str=True).parameters.values())


@lru_cache(maxsize=512)
def _kept_parameters(method: Callable[..., Any]) -> list[inspect.Parameter]:
    return parameters_of(method)


@lru_cache(maxsize=512)
def _kept_adapter(hint: Any, written: str) -> TypeAdapter:
    """A cached adapter, as each user of the service has the tools made again. `written` tells apart unions' orders."""
    return TypeAdapter(hint)


def parameter_adapter(tool: str, parameter: inspect.Parameter) -> TypeAdapter:
    where = f"Parameter {parameter.name} of tool {tool}"
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise ConfigError(f"{where} cannot be passed by name. Name each parameter, or give the tool a schema.")
    hint = parameter.annotation
    if hint is parameter.empty:
        hint = type(parameter.default) if type(parameter.default) in _JSON_TYPES else Any
    if _is_pydantic(parameter.default) and hasattr(parameter.default, "is_required"):
        raise ConfigError(f"{where} has Field(...) as its default. Write it as Annotated[type, Field(...)].")
    try:
        with suppress(TypeError):  # the hint cannot be hashed
            return _kept_adapter(hint, repr(hint))
        return TypeAdapter(hint)
    except Exception as error:
        reason = str(error).splitlines()[0]
        raise ConfigError(f"{where} has a type that JSON cannot express ({hint!r}): {reason}") from error


def validator_of(schema: Json, checks_formats: bool = False) -> Any:
    import jsonschema
    import referencing

    kind = jsonschema.validators.validator_for(schema)
    formats = kind.FORMAT_CHECKER if checks_formats else None
    return kind(schema, registry=referencing.Registry(), format_checker=formats)  # an empty one fetches no remote $ref


def flattened(schema: Json) -> Json:
    """The schema without references and titles: several providers refuse the first, and the second costs tokens."""
    definitions = schema.get("$defs", {}) | schema.get("definitions", {})

    def flat(node: Any, inside: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [flat(item, inside) for item in node]
        if not isinstance(node, dict):
            return node
        out = {k: v for k, v in node.items() if k not in ("title", "$defs", "definitions", "$schema", "discriminator")}
        if reference := out.pop("$ref", None):
            target = pointed_at(reference, schema) or definitions.get(reference.rpartition("/")[2])
            if reference in inside or not isinstance(target, dict):  # a type that holds itself cannot be written out
                return {"type": "object"} | out
            return flat(target | out, (*inside, reference))
        out |= {key: flat(out[key], inside) for key in _HOLDS_SCHEMAS if key in out}
        if "properties" in out:
            out["properties"] = {name: flat(child, inside) for name, child in out["properties"].items()}
        kinds = {_JSON_TYPES.get(type(choice)) for choice in out.get("enum", ())}
        return {"type": kinds.pop()} | out if len(kinds) == 1 and None not in kinds else out

    result: Json = flat(schema, ())
    return result


def pointed_at(reference: str, schema: Json) -> Any:
    """What a reference such as #/properties/start means."""
    if not reference.startswith("#/"):
        return None
    node: Any = schema
    with suppress(LookupError, TypeError, ValueError):
        for step in unquote(reference).split("/")[1:]:
            node = node[int(step)] if isinstance(node, list) else node[step.replace("~1", "/").replace("~0", "~")]
        return node
    return None


def _describe(schema: Json, hint: Any) -> Json:
    for candidate in (hint, *get_args(hint)) if get_origin(hint) is not list else (hint,):
        if get_origin(candidate) is Annotated and (notes := [n for n in get_args(candidate)[1:] if isinstance(n, str)]):
            schema["description"] = " ".join(notes)
            break
    return schema


def _parts(hint: Any, seen: tuple[Any, ...] = ()) -> Iterator[Any]:
    """The hint and every type, field and annotation within it."""
    if not any(hint is outer for outer in seen):
        yield hint
        for part in (*get_args(hint), *_field_hints(hint).values()):
            yield from _parts(part, (*seen, hint))


def _field_hints(hint: Any) -> dict[str, Any]:
    has_fields = dataclasses.is_dataclass(hint) or hasattr(hint, "__struct_fields__") or hasattr(hint, "__total__")
    return get_type_hints(hint, include_extras=True) if isinstance(hint, type) and has_fields else {}


def _is_pydantic(part: Any) -> bool:
    kind = part if isinstance(part, type) else type(part)
    return any(base.__module__.startswith(("pydantic", "annotated_types")) for base in kind.__mro__)


def _path_schema(kind: type) -> Json:
    if hasattr(kind, "__fspath__"):
        return {"type": "string"}
    raise NotImplementedError


def _path(kind: type, value: Any) -> Any:
    return kind(value)
