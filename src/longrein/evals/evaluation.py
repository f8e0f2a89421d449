"""Runs the cases of a suite, each in a new session and its own copy of the workspace."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import OUTAGES, ConfigError, LongreinError
from longrein.core.ids import new_id
from longrein.core.messages import HARNESS, Usage
from longrein.engine.asking import Asked
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.stream import Stream
from longrein.evals.checks import QUERY_TOOL, failures, row_failures, total_cost
from longrein.evals.judge import judged
from longrein.evals.replay import first_difference
from longrein.evals.report import FORMAT, Report, Trial, read_report, write_json
from longrein.evals.suite import Case, Suite
from longrein.kits.tables import analyst_of

AgentFor = Callable[[Case, Path], Runner]


class Evaluation(Struct, frozen=True):
    suite: Suite
    agent_for: AgentFor
    model: str
    setup: object  # whatever else shapes the results
    repeat: int = 1
    judge: Runner | None = None

    @property
    def fingerprint(self) -> str:
        described = msgspec.json.encode([self.suite, self.model, self.setup, self.repeat])
        return hashlib.sha256(described).hexdigest()[:12]

    def open(self, path: Path) -> Report:
        """The unfinished results in `path`, or else new ones. Finished results there will be replaced."""
        earlier = read_report(path) if path.is_file() and path.stat().st_size else None
        if earlier and not earlier.finished and earlier.trials:
            if earlier.fingerprint != self.fingerprint:
                raise ConfigError(f"{path} holds another evaluation that is unfinished. Delete it, or change --out.")
            return earlier
        return Report(longrein_eval=FORMAT, suite=self.suite.name, model=self.model, fingerprint=self.fingerprint)

    def run(self, report: Report, path: Path) -> Iterator[Trial]:
        """Carries out the trials that the report lacks, saving it after each."""
        done = {(trial.case, trial.attempt) for trial in report.trials}
        for attempt in range(1, self.repeat + 1):
            for case in self.suite.cases:
                if (case.id, attempt) not in done:
                    report.trials.append(msgspec.structs.replace(self._trial(case), attempt=attempt))
                    report.finished = len(report.trials) == self.repeat * len(self.suite.cases)
                    write_json(report.to_dict(), path)
                    yield report.trials[-1]

    def _trial(self, case: Case) -> Trial:
        with _workspace(self.suite, case) as folder:
            agent = self.agent_for(case, folder)
            if case.recording:
                result, difference = first_difference(agent, case.recording)
                problems = [difference] if difference else failures(case.expect, [result])
                return Trial(
                    case=case.id, passed=not problems, failures=problems, answer=result.answer, steps=result.steps
                )
            session = new_id()
            results = [
                _reached(agent, Stream(partial(agent.start, Asked(turn), session, None)).result) for turn in case.turns
            ]
            wrong_rows = row_failures(case.expect, results, partial(_all_rows, agent))
        problems, judge_run = [*failures(case.expect, results), *wrong_rows], ""
        if case.expect.judge and self.judge and not problems:
            ruling = _reached(self.judge, judged(self.judge, case.expect.judge, case.turns, results))
            judge_run = ruling.run_id
            if not (ruling.output and ruling.output.passed):
                problems.append(f"the judge: {ruling.output.reason if ruling.output else ruling.error}")
        return Trial(
            case=case.id,
            passed=not problems,
            failures=problems,
            answer=results[-1].answer,
            steps=sum(result.steps for result in results),
            seconds=round(sum(result.seconds for result in results), 3),
            cost=total_cost(results),
            usage=sum((result.usage for result in results), Usage()),
            follow_up_usage=_follow_up_usage(agent.store.read(results[0].session_id)),
            session_id=results[0].session_id,
            run_ids=[result.run_id for result in results],
            judge_run_id=judge_run,
        )


def _reached(agent: Runner, result: Result) -> Result:
    """Passes a result on, or stops the evaluation if the server was down, which says nothing about the agent."""
    ended = agent.store.read(result.session_id)[-1]
    if isinstance(ended, ev.RunEnded) and ended.fault in OUTAGES:
        raise LongreinError(f"{result.error} The same command resumes the evaluation.")
    return result


def _all_rows(agent: Runner, sql: str) -> list[list[Any]]:
    tool = agent.host.tools.get(QUERY_TOOL)
    if tool is None or not tool.is_built_in:
        raise ConfigError("A case that expects rows needs the built-in tool for queries.")
    found = analyst_of(agent.host).run(sql, None, Abort().within(600), "rows", most=100_000)
    return list(found.value["rows"])


def _follow_up_usage(events: list[ev.Event]) -> Usage:
    replies = [event for event in events if isinstance(event, ev.ModelReplied) and event.model != HARNESS]
    return sum((after.usage for before, after in pairwise(replies) if before.run_id == after.run_id), Usage())


@contextmanager
def _workspace(suite: Suite, case: Case) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="longrein-eval-") as temporary:
        folder = Path(temporary, "workspace").resolve()
        try:
            if suite.workspace:
                shutil.copytree(suite.workspace, folder, symlinks=True, copy_function=shutil.copyfile)
            folder.mkdir(exist_ok=True)
            for copied, _, _ in os.walk(folder):  # the original may be read-only
                os.chmod(copied, stat.S_IRWXU)
            for name, content in case.files.items():
                path = (folder / name.replace("\\", "/")).resolve()
                if not path.is_relative_to(folder):
                    raise ConfigError(f"Case {case.id!r} would write {name} through a link, outside its workspace.")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode(errors="replace"))
        except OSError as error:
            raise ConfigError(f"Cannot set up the workspace of case {case.id!r}: {error}.") from error
        yield folder
