"""A run that one process commits to the log, and any worker then advances."""

import logging
from functools import cache

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.bugs import report_bug
from longrein.core.errors import ConfigError, ConflictError, LongreinError, SessionBusyError, StoreError
from longrein.core.hooks import Ending
from longrein.core.ids import new_id
from longrein.core.messages import Delta
from longrein.core.run import Listener
from longrein.core.words import say
from longrein.engine.asking import Asked
from longrein.engine.attachments import Attached
from longrein.engine.following import log_decisions
from longrein.engine.runner import Runner
from longrein.engine.spec import BOUNDS
from longrein.machine.places import with_handles
from longrein.machine.settings import split_list
from longrein.store.log import UNDER_WAY


def enqueue(runner: Runner, asked: Asked, session: str, attached: Attached | None = None) -> str:
    attached = attached or runner.attached(asked, Abort())
    with runner.writing(session, Abort(), asked.user) as journal:
        if earlier := started_before(runner, asked, session):
            return earlier
        if asked.instead_of and [asked.instead_of] != runner.store.runs(runner.folder, asked.user, session, limit=1):
            raise ConflictError(say("only-latest-retried"))
        started = runner.opening(asked, attached, journal)
        return journal.append(new_id(), [started, *attached.events, ev.RunQueued()])[0].run_id


def started_before(runner: Runner, asked: Asked, session: str) -> str | None:
    """The run that this key started. Raises `ConflictError` if there is none and the session is busy."""
    busy = runner.store.unfinished_run(session)  # first, so that a run which appears meanwhile is found by its key
    if asked.key and (earlier := runner.store.run_keyed(session, asked.key)):
        if runner.store.start_of(earlier).input != runner.secrets.redact(with_handles(asked.text)[0]):
            raise ConflictError("That Idempotency-Key was used for another input.")
        return earlier
    if busy:
        raise ConflictError(say("session-busy-here", busy))
    return None


def enqueue_decisions(runner: Runner, run_id: str) -> bool:
    """Takes posted decisions into the log, unless a worker has the run and will. Gives whether it is now queued."""
    try:
        return log_decisions(runner, run_id, may_queue=True)
    except SessionBusyError:
        if runner.store.status_of(run_id) == "waiting":
            raise
        return False


def advance(runner: Runner, run_id: str, listener: Listener) -> None:
    """Carries a queued run on. A fault fails it, having no caller to go to; a busy or broken store is raised."""

    def heard(item: ev.Event | Delta) -> None:
        if isinstance(item, ev.Warned) and item.kind == "price":  # a chat application shows no warning
            _log_once(item.text)
        if not isinstance(item, ev.FromSubagent):  # followers read a child's events from its own log
            listener(item)

    try:
        if runner.store.status_of(run_id) in UNDER_WAY:
            if not keeps_the_bounds(runner, run_id):
                raise ConfigError(say("began-under-other-options"))
            runner.for_run(run_id).resume(run_id, None, None, Abort(), heard)
    except (SessionBusyError, StoreError):
        raise
    except Exception as error:
        if not isinstance(error, LongreinError):
            report_bug(f"Run {run_id}", error, runner.secrets.redact)
        runner = runner.for_run(run_id)
        with runner.writing(runner.store.session_of(run_id), Abort()) as journal:
            if journal.conversation.open_run == run_id:
                runner.abandon_open_run(journal, Ending("failed", f"{type(error).__name__}: {error}"))


@cache
def _log_once(text: str) -> None:
    logging.getLogger("longrein").warning(text)


def keeps_the_bounds(runner: Runner, run_id: str) -> bool:
    """Whether each option that narrowed the run, where it began, is in force here too."""
    then, now = runner.store.start_of(run_id).setup, runner.setup
    has_no_more_tools = "tools" not in then or set(split_list(now.get("tools", "*"))) <= set(split_list(then["tools"]))
    return has_no_more_tools and all(set(then.get(name, ())) <= set(now.get(name, ())) for name in BOUNDS)
