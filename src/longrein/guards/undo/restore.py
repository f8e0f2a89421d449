"""Puts back what a run changed. Stopped midway, it can be run again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import UndoError
from longrein.core.events import Change, Entry, FilesChanged
from longrein.guards.undo.entries import alike, entry_named, is_direct, is_lost, path_named
from longrein.host.atomic import write_atomically
from longrein.store.copies import Copies


class Undo(Struct, frozen=True):
    run_id: str
    restored: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()  # where the user's own later versions are now
    lost: tuple[str, ...] = ()  # too large to have a copy


def restore(run_id: str, log: Sequence[FilesChanged], root: Path, copies: Copies, force: bool) -> Undo:
    changes, doubtful = _net_changes(log)
    lost = tuple(change.path for change in changes if is_lost(change.before))
    # A file that the run made may be all that is left of a lost one, moved or packed.
    changes = [each for each in changes if not (is_lost(each.before) or (lost and each.before is None))]
    now = {change.path: entry_named(root, change.path) for change in changes}
    changes = [change for change in changes if not alike(now[change.path], change.before)]
    conflicts = [each.path for each in changes if _conflicts(each, root, now, doubtful)]
    if conflicts and not force:
        raise UndoError(_refusal(conflicts, interrupted=any(event.late and event.changes for event in log)))
    try:
        set_aside = tuple(_set_aside(root, name) for name in reversed(conflicts) if now[name])
        for change in reversed(changes):
            _clear(path_named(root, change.path), change.before)
        for change in changes:
            if change.before:
                _put_back(path_named(root, change.path), change.before, copies)
        for change in reversed(changes):  # last, since a folder may have been read-only
            if change.before and change.before.kind == "folder":
                path_named(root, change.path).chmod(change.before.mode)
    except OSError as error:
        raise UndoError(
            f"Undo stopped at {error.filename}: {error.strerror}. Put that right and undo again."
        ) from error
    restored = tuple(change.path for change in changes if change.before)
    made = (change.path for change in changes if not change.before)
    removed = tuple(name for name in made if not os.path.lexists(path_named(root, name)))
    return Undo(run_id, restored=restored, removed=removed, set_aside=set_aside, lost=lost)


def _net_changes(log: Sequence[FilesChanged]) -> tuple[list[Change], set[str]]:
    """Each path's change from first state to last, parents first; and the paths that others may have changed."""
    net: dict[str, Change] = {}
    doubtful = set()
    for event in log:
        for change in event.changes:
            earlier = net.get(change.path)
            if event.late or (earlier and not alike(earlier.after, change.before)):
                doubtful.add(change.path)
            net[change.path] = Change(change.path, (earlier or change).before, change.after)
    changes = [change for change in net.values() if not alike(change.before, change.after)]
    return sorted(changes, key=lambda change: change.path.split("/")), doubtful


def _conflicts(change: Change, root: Path, planned: dict[str, Entry | None], doubtful: set[str]) -> bool:
    """Whether undoing `change` would lose someone else's work. `planned` has what is now at each path to undo."""
    if (now := planned[change.path]) is None:
        return change.after is not None
    if now.kind == "folder" and change.after and change.after.kind == "folder":
        if change.before is None or change.before.kind == "folder":
            return False  # a new folder stays if the user has put something in it
        return any(f"{change.path}/{name}" not in planned for name in os.listdir(path_named(root, change.path)))
    return change.path in doubtful or not alike(now, change.after)


def _refusal(conflicts: list[str], interrupted: bool) -> str:
    names = ", ".join(conflicts[:10])
    if len(conflicts) > 10:
        names += f" and {len(conflicts) - 10} more"
    cause = "the run was cut off, so you may have changed" if interrupted else "since the run began you have changed"
    return f"Nothing was undone: {cause} {names}. With --force, your versions are kept as NAME.before-undo."


def _set_aside(root: Path, name: str) -> str:
    endings = (f".before-undo{'' if number == 1 else f'-{number}'}" for number in count(1))
    aside = next(name + ending for ending in endings if not os.path.lexists(path_named(root, name + ending)))
    path_named(root, name).rename(path_named(root, aside))
    return aside


def _clear(path: Path, wanted: Entry | None) -> None:
    """Remove what is there, unless it can be replaced where it stands."""
    if not is_direct(path) or not os.path.lexists(path):
        return
    if path.is_dir() and not path.is_symlink():
        if wanted is None or wanted.kind != "folder":
            with suppress(OSError):
                path.rmdir()
    elif wanted is None or wanted.kind != "file":
        path.unlink()


def _put_back(path: Path, entry: Entry, copies: Copies) -> None:
    if not is_direct(path):
        raise UndoError(f"Undo stopped at {path}: a folder above it is now a link. Remove the link and undo again.")
    if entry.kind == "file":
        write_atomically(path, copies.get(entry.digest), entry.mode)
    elif entry.kind == "link":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(copies.get(entry.digest)))
    else:
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(entry.mode | 0o700)
