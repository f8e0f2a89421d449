"""`longrein digest`: the report's path on standard output, and progress on standard error."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from longrein.cli.ask import EXIT_CODES
from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.signals import ctrl_c_calls
from longrein.cli.wiring import build_agent, without_a_model, without_tools
from longrein.cli.wording import closing_lines
from longrein.core.errors import ConfigError, ToolError
from longrein.engine.spec import Spec
from longrein.kits.memory import memory_of
from longrein.machine.encoding import os_text
from longrein.service.digest.digest import RULE_SOURCE
from longrein.service.digest.run import DigestRun, Options
from longrein.service.digest.sources import listed_in


@command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--sources", "lists", multiple=True, metavar="FILE", help="A file of sources: one a line, or OPML.")
@click.option("--teach", multiple=True, metavar="RULE", help="Remember a rule for filing items.")
@click.option("--out", default="digests", metavar="DIR", help="The reports' folder, in the workspace.")
@click.option("--language", default="", metavar="NAME", help="Of the summaries. By default, each item's own.")
@click.option("--limit", type=click.IntRange(min=1), default=50, metavar="N", help="New items from each source.")
@json_option
@agent_options
def digest(
    sources: Sequence[str], lists: Sequence[str], teach: Sequence[str], as_json: bool, spec: Spec, **options: Any
) -> int:
    """Summarise and file what is new in each SOURCE: a feed, a page, or a file or folder in the workspace.

    It can be stopped and run again at any time, and repeats nothing.
    """
    listed = (source for path in lists for source in listed_in(Path(path).expanduser()))
    named = [*map(os_text, sources), *listed]
    if not named and not teach:
        raise ConfigError("Name some sources: longrein digest URL_OR_FILE…, or longrein digest --sources LIST.")
    if teach:
        _teach(teach, spec)
    return _run(named, spec, Options(**options), as_json) if named else 0


def _teach(rules: Sequence[str], spec: Spec) -> None:
    memory = memory_of(build_agent(without_tools(without_a_model(spec))).host)
    try:
        for rule in rules:
            [saved] = memory.add([secrets.redact(os_text(rule))], "workspace", RULE_SOURCE)
            note(f"Learned. To take it back: longrein memory forget {saved}")
    except ToolError as error:
        raise ConfigError(str(error)) from error


def _run(sources: Sequence[str], spec: Spec, options: Options, as_json: bool) -> int:
    run = DigestRun(build_agent(without_tools(spec)), sources, options, note)
    with ctrl_c_calls(run.stream.cancel):
        outcome = run.finish()
    result, digest, path = outcome.result, outcome.digest, outcome.report
    if as_json:
        facts = {"report": path and str(path), "items": outcome.items, "failures": digest.failures}
        write_json(result.to_dict() | facts, sys.stdout)
    elif path:
        print(one_line(str(path)))
    has_failed = len(digest.failed_sources) == len(digest.sources) or bool(digest.failed_items)
    if not (path or has_failed) and result.status == "ok":
        note("Nothing new.")
    for line in closing_lines(result):
        note(line.text)
    return EXIT_CODES[result.status] or int(has_failed and not outcome.items)
