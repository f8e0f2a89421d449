"""`longrein memory`: add, list, search and forget notes."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from longrein.cli.downloads import sentence_model
from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.piped import piped_text
from longrein.cli.wiring import build_agent, tell_of_renamed, without_a_model, without_tools
from longrein.cli.wording import counted
from longrein.core.errors import ConfigError, ToolError
from longrein.engine.spec import Spec
from longrein.host.settings import Settings
from longrein.host.text import os_text
from longrein.kits.memory import memory_of
from longrein.kits.memory.clauses import rest_of
from longrein.kits.memory.forgetting import forget
from longrein.kits.memory.memory import Memory, Scope, described
from longrein.store.notes import Note

_MOST_PIPED_CHARS = 50_000_000


class MemoryFlags(NamedTuple):
    for_user: bool
    replaces: str
    replaced_too: bool
    limit: int | None
    as_json: bool


@command("memory")
@click.argument("words", nargs=-1, metavar="[list | add TEXT | add - | search QUERY | forget ID...]")
@click.option("--user", "for_user", is_flag=True, help="Add the note for every workspace.")
@click.option("--replaces", default="", metavar="ID", help="The note that the new one corrects.")
@click.option("--all", "replaced_too", is_flag=True, help="List replaced notes too.")
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Show at most this many.")
@json_option
@agent_options
def notes_command(words: Sequence[str], spec: Spec, **options: Any) -> int:
    """The notes that are remembered in this workspace. `add -` reads one note from each line of standard input."""
    agent = build_agent(without_tools(without_a_model(spec)))
    settings, memory, flags = agent.host.settings, memory_of(agent.host), MemoryFlags(**options)
    try:
        match [os_text(word) for word in words]:
            case [] | ["list"]:
                _show(
                    memory.notes.latest(memory.workspace, flags.limit or 2**62, replaced_too=flags.replaced_too), flags
                )
            case ["add", *text] if text:
                _add(memory, text, flags)
            case ["search", *query] if "".join(query).strip():
                _embed(memory, settings)
                _show(memory.search(" ".join(query), flags.limit or 10), flags)
            case ["forget", *ids] if ids:
                for each in [memory.get(note_id) for note_id in ids]:
                    forget(agent.store, memory.notes.user, each.id)
                    note(f"Forgot: {each.text}")
            case _:
                raise ConfigError("Use: longrein memory [list | add TEXT | add - | search QUERY | forget ID…]")
    except ToolError as error:
        raise ConfigError(str(error)) from error
    if words[:1] in ((), ("list",), ("search",)):
        tell_of_renamed(agent.store, agent.folder, "note")
    return 0


def _add(memory: Memory, words: list[str], flags: MemoryFlags) -> None:
    texts = piped_text(_MOST_PIPED_CHARS).split("\n") if words == ["-"] else [" ".join(words)]
    if not (texts := [secrets.redact(text) for text in texts if text.strip()]):
        raise ConfigError("There is no note to add. Give TEXT, or pipe in one note a line.")
    scope: Scope = "user" if flags.for_user else "workspace"
    old = memory.current(flags.replaces) if flags.replaces else None
    similar = memory.similar_to(texts[0]) if len(texts) == 1 and not old else []
    ids = memory.add(texts, scope, "command line", old)
    if flags.as_json:
        write_json([{"id": each, "text": text} for each, text in zip(ids, texts, strict=True)], sys.stdout)
    else:
        print(ids[0] if len(ids) == 1 else f"Saved {counted(len(set(ids)), 'note')}.")
    if old:
        note(f"It replaces: {old.text}" if old.scope else f"In every workspace, it replaces: {old.text}")
    if old and (rest := rest_of(old.text, texts[0])):
        note(f"The rest of that stays as a note: {rest}")
    for each in similar:
        note(f"To have it replace “{each.text}”, add it again with --replaces {each.id}")


def _embed(memory: Memory, settings: Settings) -> None:
    """Gives a vector to each note that has none."""
    if not memory.notes.latest(memory.workspace, 1):
        return
    memory.embedder, done = sentence_model(settings), 0
    while count := memory.embed_missing(1000):
        if (done := done + count) >= 1000:
            note(f"Indexed {done:,} notes by meaning.")


def _show(notes: list[Note], flags: MemoryFlags) -> None:
    if flags.as_json:
        write_json(list(map(described, notes)), sys.stdout)
        return
    for each in map(described, notes):
        replaced = f" (replaced by {each['replaced_by']})" if "replaced_by" in each else ""
        print(
            f"{each['id']}  {each['date']}  {each['scope']:<9}  {one_line(each['text'])}  [{each['source']}]{replaced}"
        )
    if not notes:
        note("No note found.")
