"""One question: the answer alone on standard output, and progress on standard error."""

import sys
from contextlib import redirect_stdout
from typing import Literal, TextIO

import msgspec

from longrein.agent import Agent
from longrein.cli.keyboard import ctrl_c_calls
from longrein.cli.output import note, printable, write_json
from longrein.cli.wording import Narrator, status_line, unsupported_line
from longrein.core import events as ev
from longrein.result import Result
from longrein.stream import Stream

Format = Literal["text", "json", "events"]

EXIT_CODES = {"ok": 0, "failed": 1, "waiting": 4, "cancelled": 130} | dict.fromkeys(ev.LIMIT_STATUSES, 3)


def ask(agent: Agent, question: str, session: str | None, form: Format) -> int:
    stdout = sys.stdout
    with redirect_stdout(sys.stderr):  # whatever a tool prints is not the answer
        stream = agent.stream(question, session=session)
        with ctrl_c_calls(stream.cancel):
            if form == "text" and stdout.isatty() and sys.stderr.isatty():
                from rich.console import Console

                from longrein.cli.live_view import show_turn

                return EXIT_CODES[show_turn(stream, Console(file=stdout)).status]
            return EXIT_CODES[_plainly(stream, form, stdout).status]


def _plainly(stream: Stream, form: Format, stdout: TextIO) -> Result:
    narrator = Narrator()
    for event in stream:
        if isinstance(event, ev.Event):
            if form == "events":
                write_json(_in_full(event), stdout)
            if isinstance(event, ev.ModelReplied) and event.calls and event.text:
                note(event.text)
            for line in narrator.lines(event):
                note(line.text)
    result = stream.result
    if form == "json":
        write_json(result.to_dict(), stdout)
    elif form == "text" and result.answer:
        print(printable(result.answer), file=stdout, flush=True)
    if result.unsupported:
        note(unsupported_line(result).text)
    if result.status == "failed":
        note(f"error: {result.error}")
    note(status_line(result).text)
    return result


def _in_full(event: ev.Event) -> dict[str, object]:
    """With every field, where the store leaves out those that have their defaults."""
    return {"type": event.__struct_config__.tag} | msgspec.structs.asdict(event)
