"""Undoes a run, or takes its undo back. Each is recorded as changes of its own, which the other then reverses."""

from functools import partial

from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import UndoError
from longrein.core.journal import Journal
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.engine.runner import Runner
from longrein.guards.undo.copies import copy_in
from longrein.guards.undo.entries import alike, entry_named, path_named, with_copies
from longrein.guards.undo.restore import Undo, restore
from longrein.machine.turns import turn_at

Overrides = dict[str, tuple[str, ...]]  # by later run, the files that it changed too


def undo(runner: Runner, run_id: str, force: bool) -> Undo:
    store, workspace = runner.store, runner.host.workspace
    with runner.writing(runner.own_session_of(run_id), Abort()) as journal:
        runner.abandon_open_run(journal)
        if not store.changes.stand(run_id):
            return Undo(run_id)
        with turn_at(workspace.root, Abort()):
            log = _standing_changes(runner, run_id)
            later = _later_runs_over(runner, run_id, log)
            if later and not force:
                raise UndoError(_refusal(later))
            done = restore(
                run_id, log, workspace, store.copies, force, partial(_announce, runner, journal, run_id, later)
            )
        paths = done.restored + done.removed
        workspace.privacy.unmark([path_named(workspace.root, name) for name in paths], store.family_of(run_id))
        journal.append("", [ev.Undone(run_id, paths, done.removed, done.set_aside, done.lost)])
        return done


def redo(runner: Runner, run_id: str, force: bool) -> Undo:
    store, workspace = runner.store, runner.host.workspace
    with runner.writing(runner.own_session_of(run_id), Abort()) as journal:
        if not store.changes.are_undone(run_id):
            raise UndoError(say("run-has-no-redo", run_id))
        runner.abandon_open_run(journal)
        log = _as_log(_last_reversal(runner, run_id))

        def announce(changes: list[ev.Change]) -> None:
            coming_back = [path_named(workspace.root, each.path) for each in changes if _is_a_file(each.after)]
            workspace.privacy.mark(coming_back, journal.conversation.private_paths, run_id)
            _announce(runner, journal, run_id, {}, changes)

        with turn_at(workspace.root, Abort()):
            done = restore(run_id, log, workspace, store.copies, force, announce)
        journal.append("", [ev.Redone(run_id, done.restored + done.removed)])
        return done


def _announce(runner: Runner, journal: Journal, run_id: str, later: Overrides, changes: list[ev.Change]) -> None:
    """Keeps a copy of all that is about to be replaced, and records the changes."""
    copies, present = runner.store.copies, {each.path: each.before for each in changes if each.before}
    missing = copies.hold(journal.session_id, {entry.digest for entry in present.values()} - {""})
    if changing := copy_in(present, missing, runner.host.workspace.root, copies):
        raise UndoError(say("undo-while-written", first_of(changing, 10)))
    journal.append("", [ev.Reverting(run_id, tuple(changes), later)])


def _last_reversal(runner: Runner, run_id: str) -> list[ev.Reverting]:
    """What the latest undo or redo that was finished did. There is more than one if it had to be run again."""
    begun, finished = list[ev.Reverting](), list[ev.Reverting]()
    for event in runner.store.read_between_runs(runner.store.session_of(run_id)):
        if isinstance(event, ev.Reverting) and event.run == run_id:
            begun.append(event)
        elif isinstance(event, ev.Undone | ev.Redone) and event.run == run_id:
            begun, finished = [], begun
    return finished


def _as_log(reversal: list[ev.Reverting]) -> list[ev.FilesChanged]:
    changes: dict[str, ev.Change] = {}
    for change in (each for event in reversal for each in event.changes):
        changes.setdefault(change.path, change)
    return [ev.FilesChanged("", tuple(changes.values()), at=event.at) for event in reversal[-1:]]


def _standing_changes(runner: Runner, run_id: str) -> list[ev.FilesChanged]:
    """The run's own or, once it has been redone, the redo's. Less those that an earlier run's forced undo took back."""
    if not (log := _as_log(_last_reversal(runner, run_id))):
        states = [runner.state_of(each) for each in runner.store.family_of(run_id)]
        copies = [entry for state in states for entry in state.copies]
        log = sorted((event for state in states for event in state.changes), key=lambda event: event.at)
        log = [replace(event, changes=with_copies(event.changes, copies)) for event in log]
    undone_since = runner.store.changes.undone_since(runner.folder, log[-1].at) if log else []
    forced = (event for other in undone_since for event in _last_reversal(runner, other))
    gone = {path for event in forced for path in event.overrides.get(run_id, ())}
    return [replace(event, changes=tuple(each for each in event.changes if each.path not in gone)) for event in log]


def _later_runs_over(runner: Runner, run_id: str, log: list[ev.FilesChanged]) -> Overrides:
    """The runs, newest first, that have since changed the same files and have not been undone."""
    own = {each.path: (event.at, each.after) for event in log for each in event.changes if _is_of_a_file(each)}

    def is_on_top(change: ev.Change, at: float) -> bool:
        # A command's changes are recorded when it ends, so the times alone do not tell which change came first.
        own_at, left = own[change.path]
        is_as_left = alike(entry_named(runner.host.workspace.root, change.path), left)
        return at >= own_at and (alike(change.before, left) or not is_as_left)

    later: Overrides = {}
    for other in runner.store.changes.standing_since(runner.folder, log[0].at) if own else ():
        theirs = _standing_changes(runner, other) if other != run_id else []
        paths = [
            each.path for event in theirs for each in event.changes if each.path in own and is_on_top(each, event.at)
        ]
        if paths:
            later[other] = tuple(dict.fromkeys(paths))
    return later


def _is_of_a_file(change: ev.Change) -> bool:
    return any(entry and entry.kind != "folder" for entry in (change.before, change.after))


def _is_a_file(entry: ev.Entry | None) -> bool:
    return entry is not None and entry.kind == "file"


def _refusal(later: Overrides) -> str:
    paths = list(dict.fromkeys(path for paths in later.values() for path in paths))
    return say("undo-out-of-order", first_of(paths, 10), first_of(list(later), 10))
