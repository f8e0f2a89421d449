"""Runs the cases of a suite, side by side."""

import hashlib
import os
import queue
from bisect import insort
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from longrein.core.abort import Abort, Background, StillRunningError
from longrein.core.errors import ConfigError
from longrein.core.protocols import Model
from longrein.core.writers import WIND_DOWN_SECONDS
from longrein.engine.agent import Agent, runner_of
from longrein.engine.assembly import assemble
from longrein.engine.definition import helpers_of
from longrein.engine.runner import Runner
from longrein.engine.spec import PathLike
from longrein.evals.judge import judge_on
from longrein.evals.report import FORMAT, Report, Trial, read_report
from longrein.evals.suite import Case, Suite, checked_suite, load_suite, suite_of
from longrein.evals.trial import try_case
from longrein.evals.workspaces import workspace_for
from longrein.machine.settings import TRIALS_FILE
from longrein.store.database import IN_MEMORY
from longrein.testing import ScriptedModel

AT_ONCE = 4


def evaluate(
    agent: Agent[Any, Any],
    cases: Iterable[Case | Mapping[str, Any]] | PathLike,
    *,
    repeat: int = 1,
    at_once: int | None = None,
    judge: str | Model | None = None,
    workspace: PathLike | None = None,
) -> Report:
    """Runs each case against the agent as it is, or as it is overridden. Its tools really run.

    Args:
        cases: `Case`s, dictionaries of their fields, or a suite's file.
        repeat: How often each case runs.
        at_once: How many run side by side. By default 4, but 1 for a small local model or a `ScriptedModel`.
        judge: The model that rules on a case's `judge` rubric.
        workspace: A folder that each case gets a copy of. By default the suite's, or else one that the agent names.
    """
    suite = load_suite(Path(cases)) if isinstance(cases, str | os.PathLike) else suite_of(cases)
    suite.workspace = os.fspath(workspace or suite.workspace)
    evaluation = Evaluation(checked_suite(suite, "the suite"), runner_of(agent), repeat, at_once, judge)
    report = evaluation.new_report()
    for _ in evaluation.run(report):
        pass
    return report


class Evaluation:
    def __init__(
        self,
        suite: Suite,
        agent: Runner,
        repeat: int,
        at_once: int | None,
        judge: str | Model | None,
        setup: object = (),
    ) -> None:
        """`setup` is whatever else shapes the results."""
        if repeat < 1 or (at_once is not None and at_once < 1):
            raise ConfigError("repeat and at_once must be 1 or more.")
        for case in suite.cases:
            if unknown := set(case.tools or ()) - set(agent.host.tools.tools):
                raise ConfigError(f"Case {case.id!r} needs the tool {min(unknown)!r}, which is not on offer.")
            if case.expect.judge and not judge:
                raise ConfigError(f"Case {case.id!r} needs a judge. Name a model with --judge, or judge=.")
        self.suite, self.total, self._repeat, self._setup = suite, repeat * len(suite.cases), repeat, setup
        self._agent = self._for_users = agent
        if any(case.user for case in suite.cases) and agent.spec.store != IN_MEMORY:
            # Or the real user of that name would find the case among their sessions, and pay for it.
            self._for_users = assemble(agent.spec.varied(store=agent.host.settings.home / TRIALS_FILE), base=agent)
        self._judge = judge_on(judge, agent) if judge else None
        self._model = "recorded" if suite.is_recorded else agent.models.first.name
        self._at_once = at_once or (1 if _takes_turns(agent) else AT_ONCE)

    @property
    def fingerprint(self) -> str:
        suite = replace(self.suite, cases=[replace(case, deps=None) for case in self.suite.cases])
        return _digest([suite, self._model, self._setup, self._repeat])

    def new_report(self) -> Report:
        agents = [
            (
                each.spec.instructions,
                each.spec.system,
                each.host.tools.specs,
                each.spec.allow,
                each.spec.ask,
                each.spec.deny,
            )
            for each in (self._agent, *helpers_of(self._agent))
        ]
        return Report(
            longrein_eval=FORMAT,
            suite=self.suite.name,
            model=self._model,
            fingerprint=self.fingerprint,
            agent=_digest(agents),
        )

    def open(self, path: Path) -> Report:
        """The unfinished results in `path`, or else new ones. Those of an agent that has changed since are replaced."""
        new = self.new_report()
        earlier = read_report(path) if path.is_file() and path.stat().st_size else None
        if earlier and not earlier.finished and earlier.trials:
            if earlier.fingerprint != self.fingerprint:
                raise ConfigError(f"{path} holds another evaluation that is unfinished. Delete it, or change --out.")
            if earlier.agent in ("", new.agent):
                return earlier
        return new

    def run(self, report: Report) -> Generator[Trial, None, None]:
        """Carries out the trials that the report lacks, and yields each once it is in there."""
        done = {(trial.case, trial.attempt) for trial in report.trials}
        attempts = ((case, attempt) for attempt in range(1, self._repeat + 1) for case in self.suite.cases)
        places = {case.id: place for place, case in enumerate(self.suite.cases)}
        for trial in self._side_by_side([(case, n) for case, n in attempts if (case.id, n) not in done]):
            insort(report.trials, trial, key=lambda each: (each.attempt, places[each.case]))
            report.finished = len(report.trials) == self.total
            yield trial

    def _side_by_side(self, wanted: list[tuple[Case, int]]) -> Iterator[Trial]:
        """The trials as they finish. An error, or the caller's leaving, cancels those under way."""
        abort, waiting, outcomes = Abort(), deque(wanted), queue.SimpleQueue[Trial | BaseException]()

        def work() -> None:
            while not abort.is_cancelled:
                try:
                    case, attempt = waiting.popleft()
                except IndexError:
                    return
                try:
                    outcomes.put(replace(self._trial(case, abort), attempt=attempt))
                except BaseException as error:
                    outcomes.put(error)
                    return

        workers = [Background(work) for _ in wanted[: self._at_once]]
        try:
            for _ in wanted:
                if isinstance(outcome := abort.take(outcomes), BaseException):
                    raise outcome
                yield outcome
        finally:
            abort.cancel()
            for worker in workers:
                with suppress(StillRunningError):
                    worker.result(timeout=WIND_DOWN_SECONDS)

    def _trial(self, case: Case, abort: Abort) -> Trial:
        spec = self._agent.spec
        is_the_programs = spec.workspace is not None and (spec.agent or not spec.folder) and not case.recording
        with workspace_for(
            case, self.suite.workspace or (self._agent.host.workspace if is_the_programs else None)
        ) as folder:
            return try_case(self._for_users if case.user else self._agent, case, folder, self._judge, abort)


def _takes_turns(agent: Runner) -> bool:
    """Whether a model is a script, whose order matters, or a small local one, whose time would run out in a queue."""
    models = [each.models.first for each in (agent, *helpers_of(agent))]
    return any(isinstance(each, ScriptedModel) or (each.is_local and each.profile(Abort()).small) for each in models)


def _digest(described: object) -> str:
    def named(code: object) -> str:
        return str(getattr(code, "__qualname__", type(code).__name__))

    return hashlib.sha256(msgspec.json.encode(described, enc_hook=named)).hexdigest()[:12]
