"""Reads arguments as the model meant them, where the schema leaves only one meaning."""

import math
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any

from longrein.core.messages import Json
from longrein.machine import lenient_json

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def coerced(value: Any, schema: Any) -> Any:
    """`value`, changed only where it does not fit. What still does not fit is left for validation to name."""
    if not isinstance(schema, dict):
        return value
    branches = _branches(schema)
    if fitting := [each for each in branches if _is_of_type(value, each)]:
        readings = [(_within(value, each), each) for each in fitting]
        return min(readings, key=lambda reading: (_misfits(*reading), reading[0] != value))[0]
    for branch in branches:
        if _is_of_type(converted := _converted(value, branch), branch):
            return _within(converted, branch)
    return value


def with_digits_kept(value: Any, written: Any, schema: Any) -> Any:
    """`value`, with each number that is wanted as a string or a decimal as it was written, since a float loses digits.

    Args:
        written: The same JSON, with the text of each fraction in its place.
    """
    branches = _branches(schema) if isinstance(schema, dict) else []
    if isinstance(value, dict):
        fields = {name: child for each in branches for name, child in each.get("properties", {}).items()}
        others = next((each["additionalProperties"] for each in branches if "additionalProperties" in each), None)
        return {name: with_digits_kept(item, written[name], fields.get(name, others)) for name, item in value.items()}
    if isinstance(value, list):
        items = next((each["items"] for each in branches if "items" in each), None)
        return [with_digits_kept(*pair, items) for pair in zip(value, written, strict=True)]
    if not (isinstance(value, float) and branches and takes_text(schema)):
        return value
    takes_number = any(each.get("type") == "number" for each in branches)  # as pydantic's decimal does too
    return value if takes_number and Decimal(written) == Decimal(repr(value)) else written


def takes_text(schema: Json) -> bool:
    return any(each.get("type") == "string" for each in _branches(schema))


def _is_of_type(value: Any, schema: Json) -> bool:
    return type(value) in _PYTHON_TYPES.get(schema.get("type", ""), (type(value),))


def _misfits(value: Any, schema: Json) -> int:
    """How many of an object's fields speak against this branch of a union: missing ones, and tags of another."""
    if not isinstance(value, dict):
        return 0
    fields = {name: each for name, each in schema.get("properties", {}).items() if isinstance(each, dict)}
    choices = {name: [each["const"]] if "const" in each else each.get("enum") for name, each in fields.items()}
    wrong = [name for name, allowed in choices.items() if allowed and name in value and value[name] not in allowed]
    return len(wrong) + sum(name not in value for name in schema.get("required", ()))


def _branches(schema: Json) -> list[Json]:
    if isinstance(schema.get("type"), list):
        return [schema | {"type": kind} for kind in schema["type"]]
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return [branch for each in alternatives if isinstance(each, dict) for branch in _branches(each)]
    return [schema]


def _converted(value: Any, schema: Json) -> Any:
    kind = schema.get("type")
    if isinstance(value, str):
        text = unicodedata.normalize("NFKC", value).strip()
        if kind in ("integer", "number"):
            return _number(text, kind == "integer", value)
        if kind == "boolean":
            return _BOOLEANS.get(text.lower(), value)
        if kind == "null" and text.lower() in ("", "null", "none"):
            return None
        if kind in ("array", "object") and text.startswith(("[", "{")):
            with suppress(ValueError):
                return lenient_json.parse(value)[0]
            return value
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if kind == "string" and type(value) in (int, float):
        return str(value)
    if kind == "array" and value is not None:
        return [value]
    return value


def _number(text: str, whole: bool, otherwise: Any) -> Any:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        text = text.replace(",", "")
    with suppress(ValueError):
        return int(re.sub(r"\.0+$", "", text))
    with suppress(ValueError):
        if not whole and math.isfinite(float(text)):
            return float(text)
    return otherwise


def _within(value: Any, schema: Json) -> Any:
    if isinstance(value, str) and value not in schema.get("enum", (value,)):
        alike = [c for c in schema["enum"] if isinstance(c, str) and c.casefold() == value.strip().casefold()]
        return alike[0] if len(alike) == 1 else value
    if isinstance(value, list):
        positional = schema.get("prefixItems", [])
        return [coerced(v, positional[i] if i < len(positional) else schema.get("items")) for i, v in enumerate(value)]
    if isinstance(value, dict):
        return _object(value, schema)
    return value


def _object(value: Json, schema: Json) -> Json:
    properties, out = schema.get("properties", {}), {}
    is_filled_in = value.get("type") == "object" and isinstance(value.get("properties"), dict)
    if is_filled_in and properties and "properties" not in properties:  # small models write into the schema itself
        known = set(map(_letters, properties))
        value = {name: item for name, item in value["properties"].items() if _letters(name) in known}
    spellings = {_letters(name): name for name in properties if name not in value}
    for key, item in value.items():
        name = key if key in properties else spellings.pop(_letters(key), key)
        child = properties.get(name, schema.get("additionalProperties"))
        out[name] = coerced(item, child)
        if name in properties and name not in schema.get("required", ()) and _means_unset(out[name], child):
            del out[name]
    return out


def _means_unset(value: Any, schema: Any) -> bool:
    """Whether a value is the null or "" with which models fill in a parameter that they mean to leave out."""
    kinds = {branch.get("type") for branch in _branches(schema)} if isinstance(schema, dict) else {None}
    if value is None:
        return not kinds & {"null", None}
    return value == "" and (not kinds & {"string", None} or "" not in schema.get("enum", ("",)))


def _letters(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
