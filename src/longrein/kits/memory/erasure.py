"""Forgets a note: in the memory, and in each session that saved it, found it or was reminded of it."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.errors import DamagedError
from longrein.kits.memory.tools import is_on_notes
from longrein.store.log import SqlStore
from longrein.store.notes import Note, Notes

FORGOTTEN = "[forgotten]"
# The fields that hold what someone said. A path, or what a file was found to hold, stays as it is.
_WORDS = {
    "input",
    "text",
    "reasoning",
    "summary",
    "quoted",
    "answer",
    "output",
    "query",
    "preview",
    "grant",
    "task",
    "content",
}
_SAYINGS = (
    ev.RunStarted,
    ev.Steered,
    ev.ModelRequested,
    ev.ModelReplied,
    ev.CutOff,
    ev.Compacted,
    ev.RunEnded,
    ev.Planned,
    ev.ChildStarted,
)


def forget(store: SqlStore, user: str, note_id: str) -> None:
    """Erases the note, and those that it replaced."""
    notes = Notes(store.database, user)
    gone = notes.with_earlier_ones(note_id)
    ids = {each for note in gone for each in (note.id, note.replaced_by) if each}
    holders = {session for each in ids for session in store.sessions.holding(user, each)}
    for session in holders | {child for each in holders for child in store.sessions.family_of(each)}:
        with suppress(DamagedError):  # then no model is shown it either
            events = store.read(session)
            rewritten = zip(_without(gone, events), events, strict=True)
            store.sessions.rewrite(session, [new for new, old in rewritten if new != old])
    notes.forget([note.id for note in gone])  # last, so that after a crash it can be forgotten again


def _without(notes: Sequence[Note], events: Sequence[ev.Event]) -> Iterator[ev.Event]:
    texts = {text for note in notes for text in (note.text, msgspec.json.encode(note.text).decode()[1:-1])}
    # A sentence is often quoted without its full stop, and a note is stored with single spaces.
    cores = sorted((text.rstrip(".。!！") or text for text in texts), key=len, reverse=True)
    any_of = "|".join(r"\s+".join(map(re.escape, core.split())) for core in cores)
    erased = partial(re.compile(f"(?<![A-Za-z0-9])(?:{any_of})(?![A-Za-z0-9])", re.IGNORECASE).sub, FORGOTTEN)
    is_a_mere_word = all(re.fullmatch("[A-Za-z]{1,12}", core) for core in cores)  # which is said for other reasons too
    on_notes = {call.id for event in events for call in getattr(event, "calls", ()) if is_on_notes(call)}
    for event in events:
        if isinstance(event, ev.Recalled):
            yield _without_lines(event, notes)
        elif _is_of_calls(event, on_notes) or (isinstance(event, _SAYINGS) and not is_a_mere_word):
            yield _with_words_changed(event, erased)
        else:
            yield event


def _is_of_calls(event: ev.Event, ids: set[str]) -> bool:
    return getattr(event, "call_id", None) in ids or any(call.id in ids for call in getattr(event, "calls", ()))


def _without_lines(event: ev.Recalled, notes: Sequence[Note]) -> ev.Recalled:
    heading, *lines = event.text.split("\n")
    own = [note for note in notes if note.id in event.notes]
    kept = [line for line in lines if not any(_is_line_of(note, line) for note in own)]
    ids = tuple(each for each in event.notes if all(each != note.id for note in own))
    return replace(event, notes=ids, text="\n".join([heading, *kept]) if kept else "")


def _is_line_of(note: Note, line: str) -> bool:
    return line == f"- {note.text}" or line.endswith(f"id {note.id})")


def _with_words_changed(event: ev.Event, change: Callable[[str], str]) -> ev.Event:
    def changed(value: Any, holds_words: bool) -> Any:
        if isinstance(value, dict):
            return {name: changed(item, holds_words or name in _WORDS) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [changed(item, holds_words) for item in value]
        return change(value) if holds_words and isinstance(value, str) else value

    new = msgspec.convert(changed(msgspec.to_builtins(event), False), type(event))
    if isinstance(new, ev.ModelReplied) and isinstance(event, ev.ModelReplied) and new.reasoning != event.reasoning:
        return replace(new, echo={})  # the provider's own copy of the reasoning
    return new
