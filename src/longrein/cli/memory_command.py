"""`longrein memory`: add, list, search and forget notes."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from longrein.cli.commands import Group
from longrein.cli.downloads import sentence_model
from longrein.cli.flags import store_options
from longrein.cli.output import note, one_line, secrets, write_json
from longrein.cli.piped import piped_text
from longrein.cli.wiring import build_agent, tell_of_renamed, without_a_model, without_tools
from longrein.cli.wording import counted
from longrein.core.errors import ConfigError, ToolError
from longrein.core.words import say
from longrein.engine.runner import Runner
from longrein.engine.spec import Spec
from longrein.kits.memory import memory_of
from longrein.kits.memory.clauses import rest_of
from longrein.kits.memory.erasure import forget
from longrein.kits.memory.memory import Memory, described
from longrein.machine.encoding import os_text
from longrein.machine.settings import Settings
from longrein.store.notes import Note

_MOST_PIPED_CHARS = 50_000_000


memory = Group("memory", help="List, add, search or forget the notes that are remembered in this workspace.")
_limit_option = click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Show at most this many.")


@contextmanager
def _opened(spec: Spec) -> Iterator[tuple[Runner, Memory]]:
    agent = build_agent(without_tools(without_a_model(spec)))
    try:
        yield agent, memory_of(agent.host)
    except ToolError as error:
        raise ConfigError(str(error)) from error


@memory.command("list")
@click.option("--all", "replaced_too", is_flag=True, help="List replaced notes too.")
@_limit_option
@store_options
def list_notes(replaced_too: bool, limit: int | None, spec: Spec, as_json: bool) -> None:
    """List the notes, newest first."""
    with _opened(spec) as (agent, kept):
        _show(kept.notes.latest(kept.workspace, limit or 2**62, replaced_too=replaced_too), agent, as_json)


@memory.command()
@click.argument("words", nargs=-1, required=True, metavar="QUERY")
@_limit_option
@store_options
def search(words: Sequence[str], limit: int | None, spec: Spec, as_json: bool) -> None:
    """List the notes that fit QUERY best."""
    if not (query := os_text(" ".join(words))).strip():
        raise click.UsageError("There is nothing to search for.")
    with _opened(spec) as (agent, kept):
        _embed(kept, agent.host.settings)
        _show(kept.search(query, limit or 10), agent, as_json)


@memory.command("forget")
@click.argument("ids", nargs=-1, required=True, metavar="ID...", type=os_text)
@store_options
def forget_notes(ids: Sequence[str], spec: Spec, as_json: bool) -> None:
    """Erase notes, here and in the sessions that recalled them."""
    with _opened(spec) as (agent, kept):
        for each in [kept.get(note_id) for note_id in ids]:
            forget(agent.store, kept.notes.user, each.id)
            note(f"Forgot: {each.text}")


@memory.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT", type=os_text)
@click.option("--user", "for_user", is_flag=True, help="Add the note for every workspace.")
@click.option("--replaces", default="", metavar="ID", help="The note that the new one corrects.")
@store_options
def add(words: tuple[str, ...], for_user: bool, replaces: str, spec: Spec, as_json: bool) -> None:
    """Add a note. With - as TEXT, each line of standard input is one."""
    texts = piped_text(_MOST_PIPED_CHARS).split("\n") if words == ("-",) else [" ".join(words)]
    with _opened(spec) as (_, kept):
        if not (texts := [secrets.redact(text) for text in texts if text.strip()]):
            raise ConfigError("There is no note to add. Give TEXT, or pipe in one note a line.")
        old = kept.current(replaces) if replaces else None
        similar = kept.similar_to(texts[0]) if len(texts) == 1 and not old else []
        ids = kept.add(texts, "user" if for_user else "workspace", "command line", old)
    if as_json:
        write_json([{"id": each, "text": text} for each, text in zip(ids, texts, strict=True)], sys.stdout)
    else:
        print(ids[0] if len(ids) == 1 else f"Saved {counted(len(set(ids)), 'note')}.")
    if old:
        note(f"It replaces: {old.text}" if old.scope else say("replaces-everywhere", old.text))
    if old and (rest := rest_of(old.text, texts[0])):
        note(say("rest-of-note", rest))
    for each in similar:
        note(say("how-to-replace-note", each.text, each.id))


def _embed(kept: Memory, settings: Settings) -> None:
    """Gives a vector to each note that has none."""
    if not kept.notes.latest(kept.workspace, 1):
        return
    kept.embedder, done = sentence_model(settings), 0
    while count := kept.embed_missing(1000):
        if (done := done + count) >= 1000:
            note(f"Indexed {done:,} notes by meaning.")


def _show(notes: list[Note], agent: Runner, as_json: bool) -> None:
    if as_json:
        write_json(list(map(described, notes)), sys.stdout)
    elif not notes:
        note(say("no-note-found"))
    else:
        for each in map(described, notes):
            replaced = f" (replaced by {each['replaced_by']})" if "replaced_by" in each else ""
            text = f"{one_line(each['text'])}  [{each['source']}]{replaced}"
            print(f"{each['id']}  {each['date']}  {each['scope']:<9}  {text}")
    tell_of_renamed(agent.store, agent.folder, "note")
