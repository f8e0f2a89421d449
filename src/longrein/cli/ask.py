"""One turn outside the chat: the answer alone on standard output, and progress on standard error."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import TextIO

from msgspec.structs import replace

from longrein.cli.approval import can_ask, described
from longrein.cli.flags import Format
from longrein.cli.output import note, printable, write_json
from longrein.cli.turn import Leg, carried_through
from longrein.cli.wording import closing_lines, wait_text
from longrein.core import events as ev
from longrein.core.messages import Delta
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.tools.output import json_value

EXIT_CODES = {"ok": 0, "failed": 1, "waiting": 4, "cancelled": 130} | dict.fromkeys(ev.LIMIT_STATUSES, 3)


def ask(agent: Runner, begin: Callable[[], Leg], form: Format) -> int:
    stdout, may_ask = sys.stdout, form == "text" and can_ask()
    with redirect_stdout(sys.stderr):  # whatever a tool prints is not the answer
        if form == "text" and stdout.isatty() and sys.stderr.isatty():
            from rich.console import Console

            from longrein.cli import live_view

            console = Console(file=stdout)
            watch, show = partial(live_view.watch, console=console), partial(live_view.show_result, console=console)
        else:
            watch, show = partial(_watch, form=form, stdout=stdout), partial(_show_result, form=form, stdout=stdout)
        result = carried_through(agent, begin(), watch, may_ask)
        _show_unasked(result, may_ask)
        if form == "text" and agent.store.start_of(result.run_id).output_schema is not None:
            if result.status == "ok":
                write_json(json_value(result.output), stdout)
            result = replace(result, answer="")  # whatever reads the pipe gets JSON, or nothing
        show(result)
    return EXIT_CODES[result.status]


def _watch(turn: Leg, form: Format, stdout: TextIO) -> Result:
    for event in turn.stream:
        if isinstance(event, ev.Event):
            if form == "events" and not isinstance(getattr(event, "item", None), Delta):
                write_json(ev.in_full(event), stdout)
            if isinstance(event, ev.ModelReplied) and event.calls and event.text:
                note(event.text)
            for line in turn.narrator.lines(event):
                note(line.text)
        elif event.kind == "wait" and event.text in ("queued", "loading"):
            note(wait_text(event.text))
    return turn.stream.result


def _show_unasked(result: Result, may_ask: bool) -> None:
    for approval in () if may_ask else result.approvals:
        print("\n".join(line for line, _ in described(approval)), file=sys.stderr)


def _show_result(result: Result, form: Format, stdout: TextIO) -> None:
    if form == "json":
        write_json(result.to_dict(), stdout)
    elif form == "text" and result.answer:
        print(printable(result.answer), file=stdout, flush=True)
    for line in closing_lines(result):
        note(line.text)
