"""The `longrein` command: what was asked for, and how it ends. Each command imports what it needs when it runs."""

import io
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any, NoReturn

import click

from longrein import __version__
from longrein.cli.flags import EvalFlags, Flags, agent_options
from longrein.core.abort import Background

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
# Kept for commands, so that no script comes to rely on one of these words being sent to the model.
_RESERVED = ("resume", "approve", "deny", "undo", "trace", "sessions", "memory", "digest", "serve", "worker")

_json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")


@click.command(context_settings=_SETTINGS)
@click.argument("question", nargs=-1)
@agent_options
@click.option("-c", "--continue", "latest", is_flag=True, help="Continue this workspace's latest session.")
@click.option("--session", metavar="ID", help="Continue, or start, the session with this name.")
@click.option("--drop-results", is_flag=True, help="First hide the session's latest tool results.")
@_json_option
@click.option("--events", is_flag=True, help="Print the run's events as JSON Lines.")
@click.version_option(__version__, message="longrein %(version)s")
def converse(
    question: tuple[str, ...],
    latest: bool,
    session: str | None,
    drop_results: bool,
    as_json: bool,
    events: bool,
    **options: Any,
) -> int:
    """Answer QUESTION, with any piped input attached. With neither, open the chat.

    \b
    Other commands:
      longrein tool NAME 'JSON'   Run one tool by hand
      longrein eval [SUITE]       Score a model on a suite of cases
      longrein doctor             Check the model and the set-up
    """
    from longrein.agent import checked_input
    from longrein.cli import ask, output, piped, wiring
    from longrein.support.text import os_text

    if as_json and events:
        raise click.UsageError("Give --json or --events, not both.")
    flags = Flags(**options)
    text = "\n\n".join(filter(None, [os_text(" ".join(question)).strip(), piped.piped_text()]))
    is_chat = not (question or as_json or events) and bool(sys.stdin) and sys.stdin.isatty()
    if not text.strip() and not is_chat:
        raise click.UsageError('There is no question. Write one, as in: longrein "What is 3+5?"')
    if not is_chat:
        checked_input(text)  # before a model is downloaded for it
    agent = wiring.build_agent(flags, may_ask=not (as_json or events))
    session = wiring.session_of(agent, session, latest)
    if drop_results and session:
        output.note(f"Tool results hidden: {agent.drop_results(session)}.")
    if is_chat:
        from longrein.cli.chat import Chat

        Chat(agent, flags, session).run()
        return 0
    if agent._runner.routing.first.name == "demo":
        output.note("This is the demo model: a few rules, not a language model.")
    return ask.ask(agent, text, session, "json" if as_json else "events" if events else "text")


@click.command(context_settings=_SETTINGS)
@click.argument("name", required=False)
@click.argument("arguments", default="{}")
@agent_options
@click.option("--json", hidden=True, is_flag=True, expose_value=False)
def tool(name: str | None, arguments: str, **options: Any) -> int:
    """Run the tool NAME with ARGUMENTS (a JSON object, or - to read one), and print JSON. Alone, list the tools."""
    from longrein.cli.tool_command import run_tool

    return run_tool(Flags(**options), name, arguments)


@click.command(context_settings=_SETTINGS)
@agent_options
@_json_option
def doctor(as_json: bool, **options: Any) -> int:
    """Try each configured model and the sandbox, and say what to change. It makes three small requests a model."""
    from longrein.cli.doctor import run_doctor

    return run_doctor(Flags(**options), as_json)


@click.command(context_settings=_SETTINGS)
@click.argument("words", nargs=-1, metavar="[SUITE] | compare BEFORE AFTER | record [RUN]")
@click.option("--repeat", type=click.IntRange(min=1), default=1, metavar="N", help="Run each case this many times.")
@click.option("--threshold", type=click.FloatRange(0, 1), default=1.0, metavar="X", help="The share that must pass.")
@click.option("--only", multiple=True, metavar="ID", help="Run only these cases.")
@click.option("--without", multiple=True, metavar="PART", help="Switch off a part of the help for small models.")
@click.option("--judge", metavar="NAME", help="The model that judges cases with a rubric.")
@click.option("--out", metavar="FILE", help="Where the JSON results, or a recording, go.")
@click.option("--junit", metavar="FILE", help="Write JUnit XML too.")
@_json_option
@agent_options
def evaluate(words: tuple[str, ...], **options: Any) -> int:
    """Run SUITE (by default, the starter suite); compare two results; or turn a stored run into an offline case.

    An interrupted evaluation resumes when the same command is run again.
    """
    from longrein.cli.eval_command import run_eval

    own = EvalFlags(**{field.name: options.pop(field.name) for field in fields(EvalFlags)})
    return run_eval(words, Flags(**options), own)


_COMMANDS = {"tool": tool, "doctor": doctor, "eval": evaluate}


def main() -> NoReturn:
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
    if (index := _first_word(rest)) is not None:
        if rest[index] in _COMMANDS:
            command, name = _COMMANDS[rest[index]], f"longrein {rest.pop(index)}"
        elif rest[index] in _RESERVED:
            raise click.UsageError(f"This version has no {rest[index]} command. To ask that, put it all in quotes.")
    try:
        with command.make_context(name, rest) as context:
            import logging

            from longrein.cli.output import NoteHandler

            logging.getLogger("longrein").addHandler(NoteHandler())
            return int(command.invoke(context))
    except click.exceptions.Exit as stop:
        return stop.exit_code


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

    if isinstance(error, click.ClickException):
        message = error.format_message() + " See longrein --help." * (type(error) is not click.UsageError)
    elif isinstance(error, LongreinError):
        message = str(error)
    else:
        message = f"Unexpected {type(error).__name__}: {error}. Set LONGREIN_DEBUG=1 to see where."
    note(f"error: {message}")
    if as_json:
        from longrein.result import refused

        write_json(refused(message).to_dict(), sys.stdout)
    return 2 if isinstance(error, ConfigError | click.ClickException) else 1


def _exit(code: int) -> NoReturn:
    """A tool that hung may have started threads that Python would wait for at exit."""
    if any(thread.name == Background.THREAD_NAME for thread in threading.enumerate()):
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):
                stream.flush()
        os._exit(code)
    sys.exit(code)
