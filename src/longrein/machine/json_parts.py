"""Reads JSON from a service, in which any part may be null, missing or of another type."""

from typing import Any

from longrein.core.messages import Json


def part(value: Any, *path: str) -> Json:
    """The object at `path`, or an empty one."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Any, *path: str) -> list[Json]:
    """The objects in the list at `path`."""
    value = part(value, *path[:-1]).get(path[-1]) if path else value
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def count(holder: Json, *names: str) -> int:
    """The first of the named counts that is there."""
    return next((int(holder[n]) for n in names if type(holder.get(n)) in (int, float) and 0 < holder[n] < 1e12), 0)
