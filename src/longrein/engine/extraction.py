"""An extraction as a run of its own, for the command and the library: one call of the tool, which no model chooses."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from longrein.core.errors import ConfigError, ToolError
from longrein.core.ids import new_id
from longrein.core.limits import Limits
from longrein.core.messages import Json, ToolCall
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner
from longrein.engine.stream import Work
from longrein.kits.extraction import Door
from longrein.kits.extraction.fields import fields_from
from longrein.tools.registry import Registry

if TYPE_CHECKING:
    from longrein.kits.extraction.table import Table


def extracting(
    runner: Runner, arguments: Json, asked: Asked, session: str | None, is_fresh: bool, take: Callable[["Table"], None]
) -> Work:
    """The work of a run that calls `docs_extract`. Raises `ConfigError` now for a call that could not work."""
    door = Door(runner.host, is_fresh, take)
    asked = as_extraction(asked, runner, door, arguments)
    runner = replace(runner, host=replace(runner.host, tools=Registry([door.tool()])), workflow=None, output=None)
    return partial(runner.start, asked, session or new_id())


def as_extraction(asked: Asked, runner: Runner, door: Door, arguments: Json) -> Asked:
    """The request, with the call as all that it does. Raises `ConfigError` for a call that could not work."""
    from longrein.kits.extraction.listing import files_in

    try:
        tool = door.tool()
        fields_from(tool.checked(arguments)["fields"])
        files_in(runner.host.workspace, arguments["paths"], door.target(arguments))
    except ToolError as error:
        raise ConfigError(str(error)) from None
    limits = asked.limits or runner.limits
    if limits.max_tokens == Limits().max_tokens:  # it is meant for a conversation, and would end a large folder early
        limits = replace(limits, max_tokens=None)
    return replace(asked, call=ToolCall(tool.name, arguments), limits=limits)


def request_for(paths: Sequence[str], fields: Sequence[str]) -> str:
    """The call in words, as a session's list and a later turn show it."""
    names = ", ".join(field.partition(":")[0] for field in fields) or "the main facts"
    return f"Extract {names} from {', '.join(paths)}"[:2000]
