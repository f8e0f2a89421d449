"""`longrein extract`: the table on standard output or in a file, and progress on standard error."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from msgspec.structs import replace

from longrein.cli.activity import activity
from longrein.cli.approval import can_ask
from longrein.cli.ask import EXIT_CODES
from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import note, one_line, write_json
from longrein.cli.turn import Leg, carried_through
from longrein.cli.wiring import build_agent, with_a_model, without_tools
from longrein.cli.wording import Narrator, closing_lines
from longrein.core import events as ev
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.crew import AT_ONCE, MOST_AT_ONCE
from longrein.engine.extraction import extracting, request_for
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.spec import Spec
from longrein.engine.stream import Stream
from longrein.formats.writing.rows import write_csv
from longrein.kits.extraction.table import Table
from longrein.machine.encoding import os_text
from longrein.service.settings import TEMPORAL_ADDRESS

_FIELD = "A column. TYPE is text, number, date, flag, list, or choices as a|b|c. By default, the model proposes some."


@command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--field", "fields", multiple=True, metavar="NAME:TYPE:DESCRIPTION", help=_FIELD)
@click.option("--rows", is_flag=True, help="A row for each item in a file, such as an invoice's lines.")
@click.option("--out", default="", metavar="FILE", help="Save the table as .csv, or as .xlsx with a sheet of sources.")
@click.option("--fresh", is_flag=True, help="Ask again about what was kept from earlier runs.")
@click.option("--at-once", type=click.IntRange(1, MOST_AT_ONCE), metavar="N", help="Files under way together.")
@json_option
@agent_options
def extract(
    paths: Sequence[str],
    fields: Sequence[str],
    rows: bool,
    out: str,
    fresh: bool,
    at_once: int | None,
    as_json: bool,
    spec: Spec,
) -> int:
    """Copy the same fields from every file in each PATH into a table, each value with its page and quotation.

    It can be stopped and run again at any time, and then asks only about what is new.
    """
    spec = with_a_model(spec)
    variables = {**spec.variables, **({AT_ONCE.name: str(at_once)} if at_once else {})}
    agent = _with_fleet(build_agent(without_tools(spec.changed(variables=variables))), spec)
    paths, fields = [_in_workspace(path, agent) for path in paths], list(map(os_text, fields))
    arguments = {"paths": paths, "fields": fields, "out": os_text(out), "rows": rows}
    shown = _Shown(as_json, prints_csv=not (as_json or out or sys.stdout.isatty()))
    work = extracting(agent, arguments, Asked(request_for(paths, fields)), None, fresh, shown.take)
    result = carried_through(agent, Leg(Stream(work), Narrator()), shown.watch, can_ask() and not as_json)
    shown.close(result, agent.host.workspace.root)
    return EXIT_CODES[result.status]


def _with_fleet(agent: Runner, spec: Spec) -> Runner:
    """Workers ask their own model, so they are left out when the command names one."""
    if spec.model or spec.agent or not agent.host.settings.text(TEMPORAL_ADDRESS):
        return agent
    from longrein.service.fleet.pieces import Workers
    from longrein.service.fleet.temporal import Temporal

    return replace(agent, fleet=Workers(Temporal(agent.host.settings, agent.store, agent.folder).submit))


def _in_workspace(path: str, agent: Runner) -> str:
    """The path from the workspace, if a shell has completed it from another folder within that."""
    root, here = agent.host.workspace.root, Path(os.path.realpath(Path(path).parent), Path(path).name)
    return os_text(str(here.relative_to(root)) if os.path.lexists(here) and root in here.parents else path)


class _Shown:
    def __init__(self, as_json: bool, prints_csv: bool) -> None:
        self._as_json, self._prints_csv = as_json, prints_csv
        self._facts: Json = {}
        self._finished: ev.ToolFinished | None = None

    def take(self, table: Table) -> None:
        if self._as_json:
            rows = [{"path": line.path, "cells": line.cells, "problem": line.problem} for line in table]
            self._facts = {"files": len(table.names), "unread": table.unread, "rows": rows}
        elif self._prints_csv:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8", newline="")
            write_csv(sys.stdout, table.rows(as_text=True))

    def watch(self, turn: Leg) -> Result:
        with activity.drawn():
            for event in turn.stream:
                if isinstance(event, ev.ToolFinished):
                    self._finished = event
                elif isinstance(event, ev.Event):
                    for line in turn.narrator.lines(event):
                        note(line.text)
        return turn.stream.result

    def close(self, result: Result, root: Path) -> None:
        data = self._finished.data if self._finished else {}
        saved = str(root / data["path"]) if data.get("path") else None
        if self._as_json:
            write_json(result.to_dict() | self._facts | {"out": saved}, sys.stdout)
        elif data and sys.stdout.isatty():
            from rich.console import Console

            from longrein.cli.tables import result_table

            Console().print(result_table(data))
        elif saved:
            print(one_line(saved))
        for text in data.get("summary", ()):
            note(text)
        if result.status == "budget":
            note(say("stopping", result.error))
        if result.status in ("budget", "cancelled"):
            note(say("run-again"))
        for line in closing_lines(result, with_steps=False):
            note(line.text)
