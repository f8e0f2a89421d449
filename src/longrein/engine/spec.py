"""The one description of an agent, which flags, `Agent(…)` and a stored run's `setup` all give. Light to import."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

PathLike = str | os.PathLike[str]
BOUNDS = ("private", "ask", "deny")  # they narrow a run, and hold wherever it is carried on


class Flag(NamedTuple):
    """How a field is given on the command line. Its name in a stored `setup` is the field's."""

    names: str
    metavar: str  # N is a count, X an amount, and none a switch
    help: str


def _flag(default: Any, names: str, metavar: str, help: str) -> Any:
    return dataclasses.field(default=default, metadata={"flag": Flag(names, metavar, help)})


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Spec:
    model: Any = _flag(None, "-m --model", "NAME", "PROVIDER/MODEL, local or demo.")
    agent: str | None = _flag(None, "--agent", "MODULE:NAME", "Your own Agent. Other options go on top of its own.")
    workspace: PathLike | None = _flag(None, "-w --workspace", "DIR", "The folder that file tools see.")
    instructions: str = _flag("", "-s --system", "TEXT", "Extra instructions.")
    temperature: float | None = _flag(None, "--temperature", "T", "Sampling temperature, from 0 to 2.")
    thinking: str | None = _flag(None, "--thinking", "LEVEL", "How much the model thinks: off, low or high.")
    no_stream: bool = _flag(False, "--no-stream", "", "Ask the server for whole replies.")
    plan: bool = _flag(False, "--plan", "", "Plan first, then take each step in turn.")
    tools: str | None = _flag(None, "--tools", "A,B", "Offer only these tools.")
    tool_files: Sequence[str] = _flag((), "--tool-file", "FILE", "Add the tools and kits in a Python file.")
    kits: Sequence[str] = _flag((), "--kit", "NAME", "Add the kit that an installed package offers by this name.")
    mcp: Sequence[str] = _flag((), "--mcp", "FILE", "Add the tools of the servers in an mcpServers file.")
    allow: Sequence[str] = _flag((), "--allow", "RULE", "Approve beforehand: TOOL, or 'TOOL(PATTERN)'.")
    ask: Sequence[str] = _flag((), "--ask", "RULE", "Always ask first.")
    deny: Sequence[str] = _flag((), "--deny", "RULE", "Never run.")
    fallback: Sequence[Any] = _flag((), "--fallback", "NAME", "A model to try when the one before is down.")
    escalate_to: Any = _flag(None, "--escalate-to", "NAME", "A stronger model, for runs that do not finish.")
    private: Sequence[str] = _flag((), "--private", "PATTERN", "Files that must stay on this machine.")
    max_steps: int | None = _flag(None, "--max-steps", "N", "Model calls in a run.")
    max_tokens: int | None = _flag(None, "--max-tokens", "N", "Tokens in a run.")
    max_seconds: float | None = _flag(None, "--max-seconds", "X", "Seconds for a run.")
    max_cost: float | None = _flag(None, "--max-cost", "X", "Dollars for a run.")
    max_output_tokens: int | None = _flag(None, "--max-output-tokens", "N", "Tokens in one reply.")
    tool_timeout: float | None = _flag(None, "--tool-timeout", "X", "Seconds for one tool call.")

    folder: str = ""  # where the command was given; empty for a program's agent
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)  # settings that beat the environment

    may_lack_model: bool = False  # a service starts without one, and its owner chooses one in the console

    # Only a program can give these, and they are never stored.
    only: Sequence[Any] | None = None  # kits, functions and built-in names, in place of every built-in tool
    added: Sequence[Any] | None = None  # what `tool_files`, `kits` and `mcp` name, once it is loaded
    limits: Any = None
    connection: Any = None
    deps: Any = None
    system: str | None = None
    instructions_for: Callable[..., Any] | None = None
    no_fallback: bool = False
    store: PathLike | None = None
    notes: Any = None  # in place of those in the store
    output: Any = None
    middleware: Sequence[Any] = ()
    workflow: Callable[..., Any] | None = None
    written: "Spec | None" = None  # the program's own, where flags, an override or an evaluation have changed it
    outer: tuple["Spec", ...] = ()  # the changed agents that it is a sub-agent of, outermost first

    def given(self) -> dict[str, Any]:
        """The flags that differ from their defaults, with paths that hold from any folder."""
        given = {each.name: getattr(self, each.name) for each in FLAGS if getattr(self, each.name) != each.default}
        if self.workspace:
            given["workspace"] = _absolute(self.workspace)
        given["fallback"] = tuple(getattr(each, "name", each) for each in self.fallback)
        given |= {name: given[name].name for name in ("model", "escalate_to") if hasattr(given.get(name), "name")}
        given = {name: value for name, value in given.items() if value != ()}
        return given | {name: tuple(map(_absolute, given[name])) for name in ("tool_files", "mcp") if name in given}

    def setup(self) -> dict[str, Any]:
        """What is stored with each run. A program's agent cannot be rebuilt, so only its bounds are."""
        if self.folder:
            return self.given() | {"folder": self.folder}
        return {name: list(getattr(self, name)) for name in BOUNDS if getattr(self, name)}

    def over(self, setup: Mapping[str, Any]) -> "Spec":
        """These flags on top of a stored setup. One that can be repeated keeps the values of both."""
        merged = self.given()
        for each in FLAGS:
            if each.default == ():
                merged[each.name] = tuple(dict.fromkeys([*setup.get(each.name, ()), *merged.get(each.name, ())]))
            elif each.name in setup:
                merged.setdefault(each.name, setup[each.name])
        return self.changed(**merged, folder=setup.get("folder", self.folder))

    def changed(self, **changes: Any) -> "Spec":
        return dataclasses.replace(self, **changes)

    def varied(self, **changes: Any) -> "Spec":
        """Changed for a while or for one use, in ways that its sub-agents follow."""
        return self.changed(**changes, written=self.written or self)

    def with_only_model(self, model: Any) -> "Spec":
        """With this model in place of its own, and none to fall back on."""
        return self.varied(model=model, connection=None, fallback=(), no_fallback=True, escalate_to="")


FLAGS = [each for each in dataclasses.fields(Spec) if each.metadata]


def _absolute(path: PathLike) -> str:
    return os.path.abspath(os.path.expanduser(path))
