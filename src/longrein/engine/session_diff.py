"""What a session has changed in the workspace, from undo's copies."""

import math
import tempfile
from pathlib import Path

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.words import say
from longrein.engine.runner import Runner
from longrein.formats.diffs import heading
from longrein.guards.previews import preview_of
from longrein.guards.undo.copies import copy_out
from longrein.guards.undo.entries import alike, entry_named, path_named
from longrein.tools.effects import Effect, with_moves


def session_diff(runner: Runner, session: str, abort: Abort) -> str:
    """Each file that the session has changed, as it was before against how it is now. Empty if none differs."""
    root, store = runner.host.workspace.root, runner.store
    log = [e for name in store.sessions.family_of(session) for e in store.read(name) if isinstance(e, ev.FilesChanged)]
    first, last = dict[str, ev.Entry | None](), dict[str, ev.Entry | None]()
    for change in (change for event in sorted(log, key=lambda event: event.at) for change in event.changes):
        first.setdefault(change.path, change.before)
        last[change.path] = change.after
    effects, notes = list[Effect](), list[str]()
    with tempfile.TemporaryDirectory() as old:
        for name, before in sorted(first.items()):
            if alike(before, now := entry_named(root, name, most=math.inf)):
                continue
            path = path_named(root, name).relative_to(root).as_posix()
            if before and now and before.kind == now.kind == "file" and before.digest:
                copy_out(before, Path(old, path), store.copies)
                effects.append(Effect("change", path))
            else:
                effects += [_effect(each, path, is_new) for each, is_new in ((before, False), (now, True)) if each]
            if not alike(now, last[name]):
                notes.append(heading(say("changed-since", Effect("change", path).name)))
        effects = with_moves(effects)
        opened = [each for each in effects if each.does == "add" and each.kind == "file" and each.digest]
        return "\n".join([preview_of(effects, Path(old), root, abort, opened), *notes]) if effects else ""


def _effect(entry: ev.Entry, path: str, is_new: bool) -> Effect:
    return Effect("add" if is_new else "remove", path, entry.kind, digest=entry.digest, mode=entry.mode)
