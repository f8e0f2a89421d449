"""The options that commands share. Those that describe an agent are made from the spec's declarations."""

import functools
import os
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Literal, TypeVar, cast

import click

from longrein.cli import commands
from longrein.core.words import say
from longrein.engine.spec import FLAGS, Spec

Command = TypeVar("Command", bound=Callable[..., Any])

Format = Literal["text", "json", "events"]

command = partial(click.command, cls=commands.Command)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
events_option = click.option("--events", is_flag=True, help="Print the run's events as JSON Lines.")

_TYPES = {"N": click.IntRange(min=1), "X": click.FloatRange(min=0, min_open=True), "T": float}


def agent_options(command: Command, only: Collection[str] = ()) -> Command:
    """Adds the options, or only those named, and gives the command their values as `spec`."""
    flags = [each for each in FLAGS if each.name in only or not only]

    @functools.wraps(command)
    def with_spec(**options: Any) -> Any:
        given = {each.name: options.pop(each.name) for each in flags}
        return command(spec=Spec(**given, folder=os.getcwd()), **options)

    for each in reversed(flags):
        names, metavar, help = each.metadata["flag"]
        details = {"metavar": metavar, "type": _TYPES.get(metavar), "multiple": each.default == ()}
        details = details if metavar else {"is_flag": True}
        click.option(*names.split(), each.name, help=help, default=each.default, **details)(with_spec)
    return cast(Command, with_spec)


def store_options(command: Command) -> Command:
    """For a command on what is stored: adds `--json`, and gives it the options that say whose it is as `spec`."""
    return json_option(agent_options(command, only=("agent", "workspace")))


def output_format(as_json: bool, events: bool) -> Format:
    if as_json and events:
        raise click.UsageError(say("json-or-events"))
    return "json" if as_json else "events" if events else "text"
