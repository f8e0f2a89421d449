"""Reads arguments as the model meant them, where the schema leaves only one meaning."""

import math
import re
import unicodedata
from contextlib import suppress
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
    for candidate, branch in [(value, b) for b in branches] + [(_converted(value, b), b) for b in branches]:
        if type(candidate) in _PYTHON_TYPES.get(branch.get("type", ""), (type(candidate),)):
            return _within(candidate, branch)
    return value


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
