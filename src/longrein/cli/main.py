"""The `longrein` command: which command was asked for, and how the process ends."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from longrein.cli.commands import Root
from longrein.cli.converse import converse
from longrein.cli.signals import end_on_signals, ending_signal
from longrein.core.abort import Background
from longrein.core.words import say
from longrein.machine.system import system

longrein = Root("longrein", [converse])


def main() -> NoReturn:
    gc.set_threshold(100_000)  # starting makes many objects and no garbage
    system.prepare_output()
    arguments = sys.argv[1:]
    end_on_signals()
    try:
        with longrein.make_context("longrein", ["--help"] if arguments == ["help"] else arguments[:]) as context:
            code = longrein.invoke(context) or 0
    except click.exceptions.Exit as stop:
        code = stop.exit_code
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush would complain
        code = 141
    except Exception as error:
        if os.environ.get("LONGREIN_DEBUG"):
            raise
        code = _report(error, as_json="--json" in arguments or arguments[:1] == ["tool"])
    _exit(128 + ending_signal() if ending_signal() else code)


def _report(error: Exception, as_json: bool) -> int:
    from longrein.cli.output import note, write_json
    from longrein.core.errors import ConfigError, LongreinError
    from longrein.engine.result import refused

    if isinstance(error, click.UsageError):
        command = error.ctx.command_path.strip() if error.ctx else "longrein"
        message = f"{error.format_message()} {say('see-help', command)}"
    elif isinstance(error, LongreinError):
        message = str(error)
    else:
        message = f"Unexpected {type(error).__name__}: {error}. Set LONGREIN_DEBUG=1 to see where."
    note(say("error-line", message))
    if as_json:
        write_json(refused(message).to_dict(), sys.stdout)
    return 2 if isinstance(error, ConfigError | click.UsageError) else 1


def _exit(code: int) -> NoReturn:
    """Ends the process, without waiting for the threads of a tool that hung."""
    if Background.running:
        atexit._run_exitfuncs()  # such as those that stop MCP servers
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(code)
    gc.freeze()  # or Python would search them all for cycles on its way out
    sys.exit(code)
