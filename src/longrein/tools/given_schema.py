"""A JSON Schema that a caller gives for an answer: whether it can be used, and whether a value fits it."""

import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from longrein.core.errors import ConfigError
from longrein.core.messages import Json
from longrein.machine.encoding import read_text
from longrein.tools.schema import flattened, pointed_at, validator_of

MAX_BYTES = 1_000_000
MAX_PARTS = 20_000
_HOLDS_VALUES = ("const", "default", "enum", "examples")
_HOLDS_NAMES = ("properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions")


class SchemaAdapter:
    def __init__(self, schema: Json) -> None:
        self.schema, self.adopt = schema, self.convert

    def convert(self, value: Any) -> Any:
        """The value as it is. Raises `ValueError` if it does not fit."""
        import jsonschema

        if problem := jsonschema.exceptions.best_match(self._validator.iter_errors(_exactly(value))):
            raise ValueError(f"{problem.message[:300]} - at `{problem.json_path}`")
        return value

    @cached_property
    def _validator(self) -> Any:
        return validator_of(_exactly(with_foreign_patterns_described(self.schema)), checks_formats=True)


def _exactly(value: Any) -> Any:
    """With decimals in place of floats, among which 19.99 is no multiple of 0.01."""
    return json.loads(json.dumps(value), parse_float=Decimal)


def read_schema(file: str) -> Json:
    try:
        given = msgspec.json.decode(read_text(Path(file).expanduser(), MAX_BYTES), type=Json)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ConfigError(f"{file} is not a JSON Schema: {error}.") from error
    return checked_schema(given)


def checked_schema(given: Mapping[str, Any], is_trusted: bool = True) -> Json:
    """The schema as it will be stored. Raises `ConfigError`.

    One that is not trusted may hold no pattern and no loop, since checking those can keep a processor busy for ever.
    """
    import jsonschema

    try:
        schema: Json = with_foreign_patterns_described(msgspec.json.decode(msgspec.json.encode(dict(given))))
        parts = list(islice(_written_out(schema, schema, ("#",)), MAX_PARTS + 1))
        if len(parts) > MAX_PARTS:
            raise ConfigError(f"The schema has over {MAX_PARTS:,} parts once its references are written out.")
        jsonschema.validators.validator_for(schema).check_schema(schema)
        flattened(schema)
    except (jsonschema.SchemaError, AttributeError, TypeError, ValueError, RecursionError) as error:
        reason = str(getattr(error, "message", error))[:300]
        raise ConfigError(f"The schema is not valid JSON Schema: {reason}.") from error
    if not is_trusted and any(_may_never_end(part, schema) for part in parts):
        raise ConfigError("Only the owner may give a schema that has a pattern or an inner $id, or refers to itself.")
    return schema


def _may_never_end(part: Json | None, whole: Json) -> bool:
    if part is None or part.keys() & {"pattern", "patternProperties"}:
        return True
    return part is not whole and bool(part.keys() & {"$id", "id"})  # which changes where a reference leads


def _written_out(node: Any, schema: Json, inside: tuple[str, ...]) -> Iterator[Json | None]:
    """Each schema within this one, with references followed, and None for one that leads back to where it stands."""
    if isinstance(node, list):
        yield from (part for each in node for part in _written_out(each, schema, inside))
    if not isinstance(node, dict):
        return
    yield node
    for key, child in node.items():
        if key in ("$ref", "$dynamicRef", "$recursiveRef"):
            if child in inside:
                yield None
            elif isinstance(target := pointed_at(str(child), schema), dict | bool):
                yield from _written_out(target, schema, (*inside, child))
            else:
                raise ConfigError(f"The schema refers to {str(child)[:200]}. Only a place in it, #/…, can be followed.")
        elif key not in _HOLDS_VALUES:
            is_by_name = key in _HOLDS_NAMES and isinstance(child, dict)
            yield from _written_out(list(child.values()) if is_by_name else child, schema, inside)


def with_foreign_patterns_described(node: Any) -> Any:
    """The schema, with each pattern that Python cannot read only told in the description."""
    if isinstance(node, list):
        return list(map(with_foreign_patterns_described, node))
    if not isinstance(node, dict):
        return node
    out = {key: with_foreign_patterns_described(child) for key, child in node.items()}
    if isinstance(pattern := out.get("pattern"), str):
        try:
            re.compile(pattern)
        except re.error:
            out["description"] = f"{out.get('description', '')} (pattern: {out.pop('pattern')})".strip()
    return out
