"""`longrein digest`: the report's path on standard output, and progress on standard error."""

import hashlib
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from longrein.cli.ask import EXIT_CODES
from longrein.cli.flags import Flags
from longrein.cli.keyboard import ctrl_c_calls
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.wiring import agent_on, load_settings, open_store, routing_of
from longrein.cli.wording import closing_lines
from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, ToolError
from longrein.engine.toolkit import fetchable_hosts, open_workspace
from longrein.formats.cache import Cache
from longrein.formats.documents import Documents
from longrein.host.text import os_text
from longrein.jobs.digest.digest import RULE_SOURCE, Digest, filing_rules, instructions_for
from longrein.jobs.digest.sources import Reader, guard_for, listed_in
from longrein.kits.files.reading import Files
from longrein.kits.memory.settings import open_memory
from longrein.kits.tables.analyst import CACHE_FOLDER
from longrein.store.sessions import DIGEST_PREFIX


class DigestFlags(NamedTuple):
    lists: tuple[str, ...] = ()
    teach: tuple[str, ...] = ()
    out: str = "digests"
    language: str = ""
    limit: int = 50
    as_json: bool = False


def run_digest(named: Sequence[str], flags: Flags, options: DigestFlags) -> int:
    settings, store = load_settings(), open_store()
    workspace = open_workspace(settings, flags.workspace)
    memory = open_memory(settings, workspace, lambda: store.notes)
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

    routing = routing_of(flags, settings)
    instructions = f"{instructions_for(filing_rules(memory), options.language)}\n{flags.instructions}"
    agent = agent_on(routing, [], replace(flags, instructions=instructions))
    files = Files(agent._runner.workspace, False, Documents(Cache(settings.home / CACHE_FOLDER)).as_text)
    reader, is_small = (
        Reader(files, guard_for(sources, fetchable_hosts(settings))),
        routing.first.profile(Abort()).small,
    )
    at_once = 1 if routing.first.is_local else 4
    digest = Digest(sources, reader, store.digested, folder, options.limit, is_small, at_once, note)
    agent._runner.workflow = digest
    # One session for each workspace, whose lease keeps two digests from running at once.
    session = f"{DIGEST_PREFIX}{hashlib.sha256(agent._runner.folder.encode()).hexdigest()[:8]}"
    stream = agent.stream(f"Digest of {', '.join(sources)}"[:2000], session=session)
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
    for text in [
        *["Nothing new."] * (not path and set(digest.failures) < set(sources) and result.status == "ok"),
        *(line.text for line in closing_lines(result)),
    ]:
        note(text)
    has_failed = not count and (set(sources) <= set(digest.failures) or not set(digest.failures) <= set(sources))
    return EXIT_CODES[result.status] or int(has_failed)
