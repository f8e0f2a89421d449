"""The `longrein` command: which command was asked for, and how the process ends."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from longrein.cli.commands import COMMANDS, command_named
from longrein.cli.converse import converse
from longrein.core.abort import Background


def main() -> NoReturn:
    gc.set_threshold(100_000)  # starting makes many objects and no garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    arguments = sys.argv[1:]
    try:
        code = _dispatch(arguments)
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
        code = 141
    except Exception as error:
        if os.environ.get("LONGREIN_DEBUG"):
            raise
        code = _report(error, as_json="--json" in arguments or arguments[:1] == ["tool"])
    _exit(code)


def _dispatch(arguments: Sequence[str]) -> int:
    command, name, rest = converse, "longrein", list(arguments)
    if (index := _first_word(rest)) is not None and rest[index] in COMMANDS:
        command, name = command_named(rest[index]), f"longrein {rest.pop(index)}"
    elif rest == ["help"]:
        rest = ["--help"]
    elif index is not None and rest[index].isascii() and rest[index].isalpha():
        _mention_a_near_command(rest[index])
    try:
        with command.make_context(name, rest) as context:
            from longrein.cli.output import NoteHandler

            logging.getLogger("longrein").addHandler(NoteHandler())
            return int(command.invoke(context))
    except click.exceptions.Exit as stop:
        return stop.exit_code


def _mention_a_near_command(word: str) -> None:
    from difflib import get_close_matches

    for name in get_close_matches(word, COMMANDS, 1, 0.8):
        click.echo(f"Taking this as a question. For the command, write: longrein {name}", err=True)


def _first_word(arguments: Sequence[str]) -> int | None:
    """The first argument that is neither an option nor an option's value. After `--`, all is a question."""
    takes_value = {name for p in converse.params if isinstance(p, click.Option) and not p.is_flag for name in p.opts}
    index = 0
    while index < len(arguments) and arguments[index] != "--":
        if not arguments[index].startswith("-"):
            return index
        index += 2 if arguments[index] in takes_value else 1
    return None


def _report(error: Exception, as_json: bool) -> int:
    from longrein.cli.output import note, write_json
    from longrein.core.errors import ConfigError, LongreinError
    from longrein.engine.result import refused

    if isinstance(error, click.ClickException):
        message = error.format_message() + ("" if type(error) is click.UsageError else " See longrein --help.")
    elif isinstance(error, LongreinError):
        message = str(error)
    else:
        message = f"Unexpected {type(error).__name__}: {error}. Set LONGREIN_DEBUG=1 to see where."
    note(f"error: {message}")
    if as_json:
        write_json(refused(message).to_dict(), sys.stdout)
    return 2 if isinstance(error, ConfigError | click.ClickException) else 1


def _exit(code: int) -> NoReturn:
    """A tool that hung may have started threads that Python would wait for at exit."""
    if Background.running:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(code)
    gc.freeze()  # or Python would search them all for cycles on its way out
    sys.exit(code)
