"""A suite's shape, and reading one from a file or a program."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from longrein.core.errors import ConfigError
from longrein.core.events import AnyEvent
from longrein.engine.asking import asked_with
from longrein.engine.own_agent import object_named
from longrein.engine.result import CallRecord
from longrein.machine.encoding import read_text
from longrein.tools.plain_functions import require_plain

BUILT_IN = {name: Path(__file__).with_name(f"{name}.toml") for name in ("starter", "office")}
MAX_BYTES = 100_000_000

Patterns = str | list[str]
Turn = Annotated[str, Meta(pattern=r"\S")]
_DECISIONS = ("approve", "deny")


class ExpectedCall(Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] = {}  # a string is a pattern; anything else must be equal


class Expect(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What a case must do to pass. The answer is the last turn's; calls, steps and cost are those of all turns."""

    status: str = "ok"  # or "any"
    answer: Patterns = []
    reject: Patterns = []
    numbers: list[float] = []
    supported: bool = False
    rows: list[list[Any]] | None = None  # all that the last successful sql_query gives
    ordered: bool = False
    calls: list[str | ExpectedCall] = []
    no_calls: bool | list[str] = False
    parallel: int = 0
    max_steps: int | None = None
    max_cost: float | None = None
    judge: str = ""
    output: Any = None  # an object needs only these fields, in which a string is a pattern
    files: dict[str, Patterns | bool] = {}  # what each file's text must match afterwards; or whether it exists
    unchanged: bool = False  # no other file that was there is changed


class Case(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One conversation, and what must come of it.

    Args:
        turns: What the user says.
        files: Written to the workspace first.
        tools: Only these of the agent's.
        output: The type or JSON Schema of the last turn's answer, in place of the agent's.
        user: Who is asking. `context` and `deps` are as for a run too.
        notes: What the agent remembers of that user.
        approvals: "approve" or "deny" for all; a list of those, in order; a table by tool; or a function of the
            `Approval`. At one that has no decision, the run stays waiting.
        answers: To the agent's questions, in order.
        checks: Functions of the last turn's `Result`. Each passes unless it raises, or gives something false.
    """

    id: str
    turns: Turn | Annotated[list[Turn], Meta(min_length=1)]
    files: dict[str, str] = {}
    tools: list[str] | None = None
    instructions: str = ""
    expect: Expect = msgspec.field(default_factory=Expect)
    recording: list[AnyEvent] = []  # a session's log up to the end of one run, which is replayed
    subagent_calls: list[CallRecord] = []  # of the recording
    output: Any = None
    user: str = ""
    context: dict[str, Any] = {}
    deps: Any = None
    notes: list[str] = []
    approvals: Any = None
    answers: list[str] = []
    checks: list[Any] = []


class Suite(Struct, forbid_unknown_fields=True, omit_defaults=True):
    cases: Annotated[list[Case], Meta(min_length=1)]
    name: str = ""
    workspace: str = ""  # a folder, from the suite file's own, that each case gets a copy of

    @property
    def is_recorded(self) -> bool:
        return all(case.recording for case in self.cases)


def listed(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else patterns


def load_suite(path: Path) -> Suite:
    try:
        suite = msgspec.convert(_parsed(path), Suite)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not a valid suite: {error}.") from error
    suite.name = suite.name or path.stem
    if suite.workspace:
        suite.workspace = str((path.parent / suite.workspace.replace("\\", "/")).resolve())
    for case in suite.cases:
        loaded = partial(_loaded, case, path.parent)
        case.output, case.deps, case.checks = loaded(case.output), loaded(case.deps), list(map(loaded, case.checks))
        case.approvals = case.approvals if case.approvals in _DECISIONS else loaded(case.approvals)
    return checked_suite(suite, str(path))


def suite_of(cases: Iterable[Case | Mapping[str, Any]]) -> Suite:
    fields = [msgspec.structs.asdict(each) if isinstance(each, Case) else each for each in cases]
    try:
        return msgspec.convert({"cases": fields, "name": "cases"}, Suite)
    except msgspec.ValidationError as error:
        raise ConfigError(f"The cases are not valid: {error}.") from error


def checked_suite(suite: Suite, where: str) -> Suite:
    if suite.workspace and not Path(suite.workspace).is_dir():
        raise ConfigError(f"The workspace of {where}, {suite.workspace}, is not a folder.")
    if repeated := [name for name, count in Counter(case.id for case in suite.cases).items() if count > 1]:
        raise ConfigError(f"{where} has two cases with the id {repeated[0]!r}. Rename one.")
    for case in suite.cases:
        try:
            _check(case)
        except ConfigError as error:
            raise ConfigError(f"Case {case.id!r} of {where}: {str(error).rstrip('.')}.") from None
    return suite


def _loaded(case: Case, folder: Path, value: Any) -> Any:
    """In a file, a string stands for Python's MODULE:NAME."""
    if not isinstance(value, str):
        return value
    if (found := object_named(value, f"Case {case.id!r}", str(folder))) is None:
        raise ConfigError(f"Case {case.id!r} names {value}, which does not exist.")
    return found


def _parsed(path: Path) -> Any:
    content = read_text(path, MAX_BYTES)
    if path.suffix.lower() == ".jsonl":
        return {"cases": [_json_line(line, n) for n, line in enumerate(content.split("\n"), 1) if line.strip()]}
    return json.loads(content) if path.suffix.lower() == ".json" else tomllib.loads(content)


def _json_line(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg} in line {number}") from None


def _check(case: Case) -> None:
    for name in (*case.files, *case.expect.files):
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.name or ":" in name or "\0" in name:
            raise ConfigError(f"the file {name!r} must be a path inside the workspace")
    expect = case.expect
    arguments = [value for call in expect.calls if not isinstance(call, str) for value in call.arguments.values()]
    fields = list(expect.output.values()) if isinstance(expect.output, dict) else [expect.output]
    in_files = [each for wanted in expect.files.values() if not isinstance(wanted, bool) for each in listed(wanted)]
    for pattern in (*listed(expect.answer), *listed(expect.reject), *arguments, *fields, *in_files):
        if not isinstance(pattern, str):
            continue
        try:
            re.compile(pattern)
        except re.error as error:
            raise ConfigError(f"{pattern!r} is not a regular expression ({error})") from None
    if not all(map(callable, case.checks)):
        raise ConfigError("each of its checks must be a function of the result")
    require_plain("its function for approvals", case.approvals)
    decisions = case.approvals.values() if isinstance(case.approvals, Mapping) else case.approvals or ()
    if not (callable(decisions) or decisions in _DECISIONS or _are_decisions(decisions)):
        raise ConfigError('its approvals must be "approve" or "deny", a list or table of those, or a function')
    asked_with("?", case.output, {"user": case.user or None, "context": case.context})


def _are_decisions(values: Any) -> bool:
    return isinstance(values, Iterable) and all(each in _DECISIONS for each in values)
