"""The options that describe an agent, which every command shares. Light to import, so that `--help` is quick."""

import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


@dataclass(frozen=True)
class Flags:
    model: str | None
    workspace: str | None
    instructions: str
    temperature: float | None
    no_stream: bool
    plan: bool
    tools: str | None
    tool_files: tuple[str, ...]
    mcp: tuple[str, ...]
    allow: tuple[str, ...]
    ask: tuple[str, ...]
    deny: tuple[str, ...]
    fallback: tuple[str, ...]
    escalate_to: str | None
    private: tuple[str, ...]
    max_steps: int | None
    max_tokens: int | None
    max_seconds: float | None
    max_cost: float | None
    max_output_tokens: int | None
    tool_timeout: float | None

    def given(self) -> dict[str, Any]:
        may_be_empty = ("tools", "temperature")
        return {name: v for name, v in asdict(self).items() if v or (name in may_be_empty and v is not None)}

    def over(self, earlier: Mapping[str, Any]) -> "Flags":
        """These flags on top of some that were stored. One that can be repeated keeps the values of both."""
        merged, given = dict[str, Any](), self.given()
        for name, now in asdict(self).items():
            if isinstance(now, tuple):
                merged[name] = tuple(dict.fromkeys([*earlier.get(name, ()), *now]))
            elif name in earlier and name not in given:
                merged[name] = earlier[name]
        return replace(self, **merged)

    def with_absolute_paths(self) -> "Flags":
        def absolute(path: str) -> str:
            return os.path.abspath(os.path.expanduser(path))

        files, mcp = tuple(map(absolute, self.tool_files)), tuple(map(absolute, self.mcp))
        return replace(self, workspace=self.workspace and absolute(self.workspace), tool_files=files, mcp=mcp)


@dataclass(frozen=True)
class EvalFlags:
    repeat: int
    threshold: float
    only: tuple[str, ...]
    without: tuple[str, ...]
    judge: str | None
    out: str | None
    junit: str | None
    as_json: bool


_COUNT = {"type": click.IntRange(min=1), "metavar": "N"}
_AMOUNT = {"type": click.FloatRange(min=0, min_open=True), "metavar": "X"}
_OPTIONS: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("-m --model", "PROVIDER/MODEL, local or demo.", {"metavar": "NAME"}),
    ("-w --workspace", "The folder that file tools see.", {"metavar": "DIR"}),
    ("-s --system instructions", "Extra instructions.", {"metavar": "TEXT", "default": ""}),
    ("--temperature", "Sampling temperature, from 0 to 2.", {"type": float, "metavar": "X"}),
    ("--no-stream", "Ask the server for whole replies.", {"is_flag": True}),
    ("--plan", "Plan first, then take each step in turn.", {"is_flag": True}),
    ("--tools", "Offer only these tools.", {"metavar": "A,B"}),
    ("--tool-file tool_files", "Add the tools in a Python file.", {"metavar": "FILE", "multiple": True}),
    ("--mcp", "Add the tools of the servers in an mcpServers file.", {"metavar": "FILE", "multiple": True}),
    ("--allow", "Approve beforehand: TOOL, or 'TOOL(PATTERN)'.", {"metavar": "RULE", "multiple": True}),
    ("--ask", "Always ask first.", {"metavar": "RULE", "multiple": True}),
    ("--deny", "Never run.", {"metavar": "RULE", "multiple": True}),
    ("--fallback", "A model to try when the one before is down.", {"metavar": "NAME", "multiple": True}),
    ("--escalate-to", "A stronger model, for runs that do not finish.", {"metavar": "NAME"}),
    ("--private", "Files that must stay on this machine.", {"metavar": "PATTERN", "multiple": True}),
    ("--max-steps", "Model calls in a run.", _COUNT),
    ("--max-tokens", "Tokens in a run.", _COUNT),
    ("--max-seconds", "Seconds for a run.", _AMOUNT),
    ("--max-cost", "Dollars for a run.", _AMOUNT),
    ("--max-output-tokens", "Tokens in one reply.", _COUNT),
    ("--tool-timeout", "Seconds for one tool call.", _AMOUNT),
)


def agent_options(command: Command) -> Command:
    for names, description, details in reversed(_OPTIONS):
        command = click.option(*names.split(), help=description, **details)(command)
    return command
