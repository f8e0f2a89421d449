"""The options that commands share. Those that describe an agent are made from the spec's declarations."""

import functools
import os
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeVar, cast

import click

from longrein.cli import commands
from longrein.engine.spec import FLAGS, Spec

Command = TypeVar("Command", bound=Callable[..., Any])

Format = Literal["text", "json", "events"]

command = partial(
    click.command,
    cls=commands.Command,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
events_option = click.option("--events", is_flag=True, help="Print the run's events as JSON Lines.")

_TYPES = {"N": click.IntRange(min=1), "X": click.FloatRange(min=0, min_open=True), "T": float}


def agent_options(command: Command) -> Command:
    """Adds the options, and gives the command their values as `spec`."""

    @functools.wraps(command)
    def with_spec(**options: Any) -> Any:
        given = {each.name: options.pop(each.name) for each in FLAGS}
        return command(spec=Spec(**given, folder=os.getcwd()), **options)

    for each in reversed(FLAGS):
        names, metavar, help = each.metadata["flag"]
        details = {"metavar": metavar, "type": _TYPES.get(metavar), "multiple": each.default == ()}
        details = details if metavar else {"is_flag": True}
        click.option(*names.split(), each.name, help=help, default=each.default, **details)(with_spec)
    return cast(Command, with_spec)


def output_format(as_json: bool, events: bool) -> Format:
    if as_json and events:
        raise click.UsageError("Give --json or --events, not both.")
    return "json" if as_json else "events" if events else "text"
