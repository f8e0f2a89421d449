"""Puts back what a run changed, or what an undo did. Stopped midway, it can be run again."""

import math
import os
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec import Struct

from longrein.core.errors import UndoError
from longrein.core.events import Change, Entry, FilesChanged
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.guards.undo.copies import copy_out
from longrein.guards.undo.entries import alike, entry_named, is_direct, is_lost, moves_in, path_named
from longrein.machine.paths import office_lock_of
from longrein.machine.workspace import Workspace
from longrein.store.copies import Copies


class Undo(Struct, frozen=True):
    run_id: str
    restored: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    set_aside: tuple[str, ...] = ()  # where the versions that were, or may have been, someone else's are now
    lost: tuple[str, ...] = ()  # those that have no copy


def restore(
    run_id: str,
    log: Sequence[FilesChanged],
    workspace: Workspace,
    copies: Copies,
    force: bool,
    announce: Callable[[list[Change]], None],
) -> Undo:
    """Takes the changes back. `announce` is given those that this is about to make, before it makes any."""
    root = workspace.root
    changes, doubtful = _net_changes(log)
    moves = moves_in(changes)
    lost = tuple(change.path for change in changes if is_lost(change.before) and change.path not in moves)
    # A file that the run made may be all that is left of a lost one, packed or converted.
    changes = [each for each in changes if each.path not in lost and not (lost and each.before is None)]
    arrived = set(moves.values())
    now = {each.path: entry_named(root, each.path, read=each.path not in arrived, most=math.inf) for each in changes}
    by_path = {change.path: change for change in changes}
    changes = [change for change in changes if not alike(now[change.path], change.before)]
    moves = {old: new for old, new in moves.items() if not alike(now[old], by_path[old].before)}
    if gone := [
        new for old, new in moves.items() if not _is_still(entry_named(root, new, read=False), by_path[old].before)
    ]:
        raise UndoError(say("undo-moved-is-gone", first_of(gone, 10)))
    arrived = set(moves.values())
    changes = [change for change in changes if change.path not in arrived]
    for change in () if force else changes:
        if lock := office_lock_of(path_named(root, change.path)):
            raise UndoError(say("open-in-office", change.path, lock))
    conflicts = [each.path for each in changes if _conflicts(each, root, now, doubtful)]
    if conflicts and not force:
        raise UndoError(_refusal(conflicts, interrupted=any(event.late and event.changes for event in log)))
    conflicts = sorted({*conflicts, *_of_unknown_hand(log, changes, now)}, key=lambda name: name.split("/"))
    asides = {name: _free_name_beside(root, name, by_path) for name in reversed(conflicts) if now[name]}
    announce(
        [
            *(Change(each.path, now[each.path], each.before) for each in changes),
            *(Change(new, entry_named(root, new, read=False), None) for new in arrived),
            *(Change(aside, None, now[name]) for name, aside in asides.items()),
        ]
    )
    try:
        for name, aside in asides.items():
            _set_aside(workspace, name, aside, run_id)
        for old, new in moves.items():
            _move_back(path_named(root, new), path_named(root, old))
        changes = [change for change in changes if change.path not in moves]
        for change in reversed(changes):
            _clear(path_named(root, change.path), change.before)
        for change in changes:
            if change.before:
                _put_back(path_named(root, change.path), change.before, copies)
        for change in reversed(changes):  # last, since a folder may have been read-only
            if change.before and change.before.kind == "folder":
                path_named(root, change.path).chmod(change.before.mode)
    except OSError as error:
        raise UndoError(say("undo-stopped", error.filename, error.strerror)) from error
    restored = (*(change.path for change in changes if change.before), *moves)
    made = (change.path for change in changes if not change.before)
    removed = tuple(name for name in made if not os.path.lexists(path_named(root, name)))
    return Undo(run_id, restored=restored, removed=removed, set_aside=tuple(asides.values()), lost=lost)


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


def _of_unknown_hand(log: Sequence[FilesChanged], changes: list[Change], now: dict[str, Entry | None]) -> list[str]:
    """Files that changed while nothing watched, and whose content undo would erase. Both versions are kept."""
    unwatched = {change.path for event in log if event.unwatched for change in event.changes}
    coming_back = {change.before.digest for change in changes if change.before and change.before.digest}
    found = {change.path: now[change.path] for change in changes if change.path in unwatched}
    files = [
        name for name, entry in found.items() if entry and entry.kind == "file" and entry.digest not in coming_back
    ]
    # A folder that has taken a file's place has to go aside whole.
    once_files = [each.path for each in changes if each.before and each.before.kind != "folder"]
    folders = [path for path in once_files if any(name.startswith(f"{path}/") for name in files)]
    return [*folders, *(name for name in files if not any(name.startswith(f"{path}/") for path in folders))]


def _is_still(now: Entry | None, moved: Entry | None) -> bool:
    return now is not None and moved is not None and now.kind == moved.kind


def _move_back(source: Path, target: Path) -> None:
    _clear(target, None)
    if not is_direct(target):
        raise UndoError(say("undo-behind-link", target))
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _refusal(conflicts: list[str], interrupted: bool) -> str:
    names = ", ".join(conflicts[:10])
    if len(conflicts) > 10:
        names += f" and {len(conflicts) - 10} more"
    return say("undo-after-cut-off" if interrupted else "undo-conflict", names)


def _free_name_beside(root: Path, name: str, coming_back: Container[str]) -> str:
    endings = (f".before-undo{'' if number == 1 else f'-{number}'}" for number in count(1))
    names = (name + ending for ending in endings if name + ending not in coming_back)
    return next(each for each in names if not os.path.lexists(path_named(root, each)))


def _set_aside(workspace: Workspace, name: str, aside: str, run_id: str) -> None:
    old, new = (path_named(workspace.root, each) for each in (name, aside))
    workspace.privacy.mark([new], [workspace.name_of(old)], run_id)  # if the old name ever is private
    old.rename(new)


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
        raise UndoError(say("undo-behind-link", path))
    if entry.kind == "file":
        copy_out(entry, path, copies)
    elif entry.kind == "link":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(copies.get(entry.digest)))
    else:
        path.mkdir(parents=True, exist_ok=True)
        path.chmod(entry.mode | 0o700)
