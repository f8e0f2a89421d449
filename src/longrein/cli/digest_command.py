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
from longrein.core.errors import ConfigError, ToolError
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
    return run_digest(sources, spec, DigestFlags(**options))


def run_digest(named: Sequence[str], spec: Spec, options: DigestFlags) -> int:
    spec = without_tools(spec)
    host = build_agent(without_a_model(spec)).host
    workspace, memory = host.workspace, memory_of(host)
    listed = (source for path in options.lists for source in listed_in(Path(path).expanduser()))
    sources = list(dict.fromkeys([*map(os_text, named), *listed]))
    try:
        folder = workspace.locate(options.out)
        for rule in options.teach:
            [saved] = memory.add([secrets.redact(os_text(rule))], "workspace", RULE_SOURCE)
            note(f"Learned. To take it back: longrein memory forget {saved}")
    except ToolError as error:
        raise ConfigError(str(error)) from error
    if not sources and not options.teach:
        raise ConfigError("Name some sources: longrein digest URL_OR_FILE…, or longrein digest --sources LIST.")
    if not sources:
        return 0

    rules = filing_rules(memory_of(build_agent(spec).host))  # those that this model's server may have
    instructions = f"{instructions_for(rules, options.language)}\n{spec.instructions}"
    agent = build_agent(spec.changed(instructions=instructions))
    model = agent.models.first
    digest = Digest(
        sources=sources,
        reader=Reader(host, guard_for(sources, fetchable_hosts(host.settings))),
        digested=agent.store.digested,
        folder=folder,
        limit=options.limit,
        is_small=model.profile(Abort()).small,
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
    if not path and set(digest.failures) < set(sources) and result.status == "ok":
        note("Nothing new.")
    for line in closing_lines(result):
        note(line.text)
    has_failed = not count and (set(sources) <= set(digest.failures) or not set(digest.failures) <= set(sources))
    return EXIT_CODES[result.status] or int(has_failed)
