"""`longrein digest`: the report's path on standard output, and progress on standard error."""

import hashlib
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from longrein.cli.ask import EXIT_CODES
from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.keyboard import ctrl_c_calls
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.wiring import build_agent, without_a_model, without_tools
from longrein.cli.wording import closing_lines
from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, LongreinError, ToolError
from longrein.engine.asking import Asked
from longrein.engine.flow import carry_out
from longrein.engine.spec import Spec
from longrein.engine.stream import Stream
from longrein.host.text import os_text
from longrein.jobs.digest.digest import RULE_SOURCE, Digest, filing_rules, instructions_for
from longrein.jobs.digest.sources import Reader, guard_for, listed_in
from longrein.kits.memory import memory_of
from longrein.kits.web.addresses import fetchable_hosts
from longrein.store.sessions import DIGEST_PREFIX


class DigestFlags(NamedTuple):
    lists: tuple[str, ...] = ()
    teach: tuple[str, ...] = ()
    out: str = "digests"
    language: str = ""
    limit: int = 50
    as_json: bool = False


@command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--sources", "lists", multiple=True, metavar="FILE", help="A file of sources: one a line, or OPML.")
@click.option("--teach", multiple=True, metavar="RULE", help="Remember a rule for filing items.")
@click.option("--out", default="digests", metavar="DIR", help="The reports' folder, in the workspace.")
@click.option("--language", default="", metavar="NAME", help="Of the summaries. By default, each item's own.")
@click.option("--limit", type=click.IntRange(min=1), default=50, metavar="N", help="New items from each source.")
@json_option
@agent_options
def digest(sources: Sequence[str], spec: Spec, **options: Any) -> int:
    """Summarise and file what is new in each SOURCE: a feed, a page, or a file or folder in the workspace.

    It can be stopped and run again at any time, and repeats nothing.
    """
    flags = DigestFlags(**options)
    listed = (source for path in flags.lists for source in listed_in(Path(path).expanduser()))
    named = [*map(os_text, sources), *listed]
    if not named and not flags.teach:
        raise ConfigError("Name some sources: longrein digest URL_OR_FILE…, or longrein digest --sources LIST.")
    if flags.teach:
        _teach(flags.teach, spec)
    return _run(named, spec, flags)[0] if named else 0


def scheduled_digest(spec: Spec, sources: Sequence[str]) -> None:
    """Raises `LongreinError` if a source or an item failed, so that it is tried again."""
    _, failure = _run(sources, spec, DigestFlags())
    if failure:
        raise LongreinError(failure)


def _teach(rules: Sequence[str], spec: Spec) -> None:
    memory = memory_of(build_agent(without_tools(without_a_model(spec))).host)
    try:
        for rule in rules:
            [saved] = memory.add([secrets.redact(os_text(rule))], "workspace", RULE_SOURCE)
            note(f"Learned. To take it back: longrein memory forget {saved}")
    except ToolError as error:
        raise ConfigError(str(error)) from error


def _run(sources: Sequence[str], spec: Spec, options: DigestFlags) -> tuple[int, str]:
    """Gives the exit code, and the first failure."""
    sources, spec = list(dict.fromkeys(sources)), without_tools(spec)
    host = build_agent(spec).host  # with only the notes that this model's server may have
    try:
        folder = host.workspace.locate(options.out)
    except ToolError as error:
        raise ConfigError(str(error)) from error
    rules = filing_rules(memory_of(host))
    instructions = f"{instructions_for(rules, options.language)}\n{spec.instructions}"
    agent = build_agent(spec.changed(instructions=instructions))
    model, guard = agent.models.first, guard_for(sources, fetchable_hosts(host.settings))
    digest = Digest(
        sources=sources,
        reader=Reader(host, guard, agent.store.digested, tokens=600 if model.profile(Abort()).small else 6000),
        folder=folder,
        limit=options.limit,
        may_skip=bool(rules),
        at_once=1 if model.is_local else 4,
        progress=note,
    )
    agent = replace(agent, workflow=partial(carry_out, digest))
    # One session for each workspace, whose lease keeps two digests from running at once.
    session = f"{DIGEST_PREFIX}{hashlib.sha256(agent.folder.encode()).hexdigest()[:8]}"
    stream = Stream(partial(agent.start, Asked(f"Digest of {', '.join(sources)}"[:2000]), session, None))
    with ctrl_c_calls(stream.cancel):
        result = stream.result
    try:
        path, count = (None, 0) if result.status == "cancelled" else digest.write_report()
    except OSError as error:
        raise ConfigError(f"Cannot write the report in {folder}: {error.strerror}. The summaries are kept.") from error

    if options.as_json:
        facts = {"report": path and str(path), "items": count, "failures": digest.failures}
        write_json(result.to_dict() | facts, sys.stdout)
    elif path:
        print(one_line(str(path)))
    have_all_failed = len(digest.failed_sources) == len(sources)
    if not (path or have_all_failed or digest.failed_items) and result.status == "ok":
        note("Nothing new.")
    for line in closing_lines(result):
        note(line.text)
    code = EXIT_CODES[result.status] or int(not count and (have_all_failed or bool(digest.failed_items)))
    failures = (f"{what}: {why}" for what, why in (digest.failed_items | digest.failed_sources).items())
    return code, next(failures, "") if result.status == "ok" else result.error or result.status
