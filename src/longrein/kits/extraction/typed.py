"""A program's type as fields, and a row's cells as that type."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from longrein.core.errors import ConfigError
from longrein.core.messages import Json
from longrein.kits.extraction.fields import Cell, escaped


def fields_of(schema: Json) -> list[str]:
    """Each property as NAME:TYPE:DESCRIPTION. Raises `ConfigError` for one that a cell cannot hold."""
    if not schema.get("properties"):
        raise ConfigError(
            "The type must be a class with fields, such as a dataclass. For a row an item, add rows=True."
        )
    return [
        f"{escaped(name)}:{_kind_of(name, each)}:{_merged(each).get('description', '')}"
        for name, each in schema["properties"].items()
    ]


def as_json(cells: Mapping[str, Cell], schema: Json) -> Json:
    """The cells' values as the schema has them. An empty one is left to its default, if it has one."""
    values = {name: _as_json(cell.value, _merged(schema["properties"][name])) for name, cell in cells.items()}
    required = schema.get("required", ())
    return {name: value for name, value in values.items() if cells[name].value is not None or name in required}


def _merged(schema: Json) -> Json:
    """A property without its alternative of null, and with all its types in one list."""
    merged, kinds = dict(schema), list[str]()
    for each in (*schema.get("anyOf", ()), schema):
        kind = each.get("type", [])
        merged, kinds = merged | each, kinds + (kind if isinstance(kind, list) else [kind])
    return merged | {"type": [kind for kind in kinds if kind != "null"]}


def _kind_of(name: str, schema: Json) -> str:
    schema = _merged(schema)
    kinds, form = set(schema["type"]), schema.get("format")
    if len(choices := [each for each in schema.get("enum", ()) if each is not None]) > 1:
        return "|".join(escaped(str(each)) for each in choices)
    if kinds & {"number", "integer"} or form == "decimal":
        return "number"
    if kinds == {"array"} and schema.get("items", {}).get("type") == "string":
        return "list"
    if kinds == {"boolean"}:
        return "flag"
    if kinds == {"string"} and form not in ("date-time", "time", "duration"):
        return "date" if form == "date" else "text"
    raise ConfigError(f"The field {name} must be a str, a number, a date, a bool, a list[str] or a choice.")


def _as_json(value: Any, schema: Json) -> Any:
    if "enum" in schema:
        return next((each for each in schema["enum"] if str(each) == value), value)
    if isinstance(value, Decimal) and "string" not in schema["type"]:
        return int(value) if value == value.to_integral_value() else float(value)
    if value is None:
        return [] if schema["type"] == ["array"] else None
    return value if isinstance(value, bool | list) else str(value)
