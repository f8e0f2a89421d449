"""A suite file: its shape, and reading one."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from longrein.core.errors import ConfigError
from longrein.core.events import AnyEvent
from longrein.machine.encoding import read_text

STARTER = Path(__file__).with_name("starter.toml")
MAX_BYTES = 100_000_000

Patterns = str | list[str]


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


class Case(Struct, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    turns: Annotated[list[Annotated[str, Meta(pattern=r"\S")]], Meta(min_length=1)]
    files: dict[str, str] = {}
    tools: list[str] | None = None
    instructions: str = ""
    expect: Expect = msgspec.field(default_factory=Expect)
    recording: list[AnyEvent] = []  # a session's log up to the end of one run, which is replayed


class Suite(Struct, forbid_unknown_fields=True, omit_defaults=True):
    cases: Annotated[list[Case], Meta(min_length=1)]
    name: str = ""
    workspace: str = ""  # a folder, from the suite file's own, that each case gets a copy of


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
        if not Path(suite.workspace).is_dir():
            raise ConfigError(f"The workspace of {path}, {suite.workspace}, is not a folder.")
    if repeated := [name for name, count in Counter(case.id for case in suite.cases).items() if count > 1]:
        raise ConfigError(f"{path} has two cases with the id {repeated[0]!r}. Rename one.")
    for case in suite.cases:
        if problem := _problem(case):
            raise ConfigError(f"Case {case.id!r} of {path}: {problem}.")
    return suite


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


def _problem(case: Case) -> str | None:
    for name in case.files:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or not path.name or ":" in name or "\0" in name:
            return f"the file {name!r} must be a path inside the workspace"
    expect = case.expect
    arguments = [value for call in expect.calls if not isinstance(call, str) for value in call.arguments.values()]
    for pattern in (*listed(expect.answer), *listed(expect.reject), *(a for a in arguments if isinstance(a, str))):
        try:
            re.compile(pattern)
        except re.error as error:
            return f"{pattern!r} is not a regular expression ({error})"
    return None
