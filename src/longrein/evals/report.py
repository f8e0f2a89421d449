"""An evaluation's results: kept as JSON after every trial, exported as JUnit, and compared with another's."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec
from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.messages import Json, Usage
from longrein.machine.atomic import write_atomically
from longrein.machine.encoding import read_text

FORMAT = 1
MAX_BYTES = 1_000_000_000

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Trial(Struct, kw_only=True):
    case: str
    attempt: int = 1
    passed: bool
    failures: list[str]
    answer: str = ""
    output: Any = None  # as JSON
    steps: int = 0
    seconds: float = 0.0
    cost: float | None = 0.0
    usage: Usage = Usage()
    follow_up_usage: Usage = Usage()  # of the requests after each run's first, which a prefix cache should serve
    session_id: str = ""
    run_ids: list[str] = []
    judge_run_id: str = ""


class Report(Struct, kw_only=True):
    longrein_eval: int  # the format
    suite: str
    model: str
    fingerprint: str  # of the cases and the set-up: only the same evaluation is resumed
    agent: str = ""  # a digest of its instructions, tools and rules
    finished: bool = False
    trials: list[Trial] = []

    @property
    def passed(self) -> int:
        return sum(trial.passed for trial in self.trials)

    @property
    def pass_rate(self) -> float:
        return self.passed / max(1, len(self.trials))

    def to_dict(self) -> Json:
        totals = {"passed": self.passed, "total": len(self.trials), "pass_rate": self.pass_rate}
        return totals | msgspec.structs.asdict(self)

    def raise_for_failures(self, threshold: float = 1.0) -> None:
        """Raises `AssertionError`, naming each failure, unless that share of the trials passed."""
        if self.pass_rate < threshold:
            failed = [
                f"{each.case} (run {' '.join(each.run_ids) or 'recorded'}): {'; '.join(each.failures)}"
                for each in self.trials
                if not each.passed
            ]
            raise AssertionError("\n".join([f"{self.passed} of {len(self.trials)} passed.", *failed]))

    def of(self, case: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.case == case]


def read_report(path: Path) -> Report:
    try:
        report = msgspec.json.decode(read_text(path, MAX_BYTES), type=Report)
    except msgspec.DecodeError as error:
        raise ConfigError(f"{path} is not the results of an evaluation ({error}). Choose another file.") from error
    if report.longrein_eval > FORMAT:
        raise ConfigError(f"{path} was written by a newer Longrein. Upgrade Longrein to open it.")
    return report


def write_json(value: object, path: Path) -> None:
    _write_whole(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def write_junit(report: Report, path: Path) -> None:
    failed, repeated = len(report.trials) - report.passed, any(trial.attempt > 1 for trial in report.trials)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name=report.suite, tests=str(len(report.trials)), failures=str(failed)
    )
    for trial in report.trials:
        name = f"{trial.case} #{trial.attempt}" if repeated else trial.case
        case = ElementTree.SubElement(suite, "testcase", classname=report.suite, name=name, time=f"{trial.seconds:.3f}")
        if not trial.passed:
            ElementTree.SubElement(case, "failure", message=trial.failures[0]).text = "\n".join(trial.failures)
        ElementTree.SubElement(case, "system-out").text = f"runs: {' '.join(trial.run_ids)}\n{trial.answer}"
    _write_whole(path, _NOT_IN_XML.sub("", ElementTree.tostring(root, "unicode")).encode())


class CaseChange(NamedTuple):
    case: str
    verdict: str  # better, worse, same, added or removed
    before: list[Trial]
    after: list[Trial]


def compare(before: Report, after: Report) -> Iterator[CaseChange]:
    for case in dict.fromkeys(trial.case for trial in (*before.trials, *after.trials)):
        old, new = before.of(case), after.of(case)
        if old and new:
            gain = sum(t.passed for t in new) * len(old) - sum(t.passed for t in old) * len(new)
            yield CaseChange(case, "better" if gain > 0 else "worse" if gain < 0 else "same", old, new)
        else:
            yield CaseChange(case, "added" if new else "removed", old, new)


def _write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a kill in the middle leaves the earlier results."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout, which must not be replaced
            path.write_bytes(content)
        else:
            write_atomically(path.resolve(), content)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
