"""Refuses an async function where Longrein would not await it."""

import inspect

from longrein.core.errors import ConfigError


def _is_async(function: object) -> bool:
    forms = (function, type(function).__call__)
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in forms)


def require_plain(what: str, *functions: object) -> None:
    if any(map(_is_async, functions)):
        raise ConfigError(
            f"{what} must be a plain function, not an async one. It runs on a thread of its own, so it may block. "
            "Only tools and instructions may be async."
        )
