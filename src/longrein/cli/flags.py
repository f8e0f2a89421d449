"""The options that describe an agent, made from the spec's declarations."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import click

from longrein.engine.spec import FLAGS, Spec

Command = TypeVar("Command", bound=Callable[..., Any])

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
