"""The library's front door."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Self, Unpack

from longrein.core.caller import Context
from longrein.core.errors import ConfigError
from longrein.core.events import Event
from longrein.core.hooks import Middleware
from longrein.core.limits import Limits
from longrein.core.messages import Json
from longrein.core.protocols import Model
from longrein.core.typevars import Deps, Given, Shape, Typed
from longrein.engine import undoing
from longrein.engine.asking import (
    checked_input,
    checked_session,
    checked_user,
)
from longrein.engine.definition import Definition, helpers_of
from longrein.engine.erasure import erase_session, erase_user
from longrein.engine.flow import Flow
from longrein.engine.runner import Runner
from longrein.engine.runs import Runs
from longrein.engine.spec import PathLike, Spec
from longrein.engine.toolset import ToolLike
from longrein.engine.typed_extraction import Extraction, ExtractOptions, TypedExtraction
from longrein.guards.typed_output import typed_output
from longrein.guards.undo.restore import Undo
from longrein.models.connection import Connection
from longrein.models.thinking import Level
from longrein.store.sessions import Listed
from longrein.store.spending import Day
from longrein.tools.kit import Kit
from longrein.tools.subagent import Subagent, hand_over
from longrein.tools.tool import Tool


class Agent(Runs[Deps, Typed]):
    """A model, its tools and its limits. One agent can serve many sessions at once, from any thread.

    Args:
        model: "provider/model", "local", "demo" or a model object. By default, the one that the settings name.
        tools: Kits, functions, and names of built-in tools or installed kits. By default, every built-in tool.
        output: The type, or the JSON Schema, of every run's `output`, unless the run gives another.
        instructions: Added to the system prompt. A function, plain or async, is given the run's `Context`.
        system: In place of Longrein's own prompt.
        deps: Any object, for `Context.deps`. It is never stored.
        workspace: The folder that file tools see.
        store: The SQLite file of the log, ":memory:", or a PostgreSQL URL. By default, the settings' one.
        middleware: Layers around model calls and tool calls, outermost first.
        fallback: Models to try in turn when the provider before them is down.
        escalate_to: A stronger model that takes over a run which fails, loops or runs out of steps.
        private: Patterns for workspace files that must never reach a remote model or a network tool.
        allow: Rules, `TOOL` or `TOOL(PATTERN)`, for calls that run without asking.
        ask: Rules for calls that wait for approval. They beat `allow`.
        deny: Rules for calls that never run. They beat both.
        workflow: A function that chooses the steps of each run, in place of the model.
        stream: Whether to ask the server for a stream.
        thinking: "off", "low" or "high". By default as the provider has it; a small model thinks where it counts.
        api_key: The model's key, in place of the settings'. It is never stored.
        base_url: Its server's address.
        headers: Added to each request to it.
        model_options: Merged into the body of each request to it. A value of None takes a field out.
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        tools: Iterable[ToolLike] | None = None,
        output: Shape[Typed] | Mapping[str, Any] | None = None,
        instructions: str | Callable[[Context[Deps]], str | Awaitable[str]] = "",
        system: str | None = None,
        deps: Deps | None = None,
        limits: Limits | None = None,
        workspace: PathLike | None = None,
        store: PathLike | None = None,
        middleware: Sequence[Middleware] = (),
        fallback: Sequence[str | Model] | None = None,
        escalate_to: str | Model | None = None,
        private: Sequence[str] = (),
        allow: Sequence[str] = (),
        ask: Sequence[str] = (),
        deny: Sequence[str] = (),
        workflow: Callable[[Flow, str], Any] | None = None,
        temperature: float | None = None,
        stream: bool = True,
        thinking: Level | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
        headers: Mapping[str, str] | None = None,
        model_options: Mapping[str, Any] | None = None,
    ) -> None:
        if system is not None and not system.strip():
            raise ConfigError("system is empty. Leave it out, or give the prompt.")
        spec = Spec(
            model=model,
            only=None if tools is None else _toolset(tools),
            output=output,
            instructions="" if callable(instructions) else instructions,
            instructions_for=instructions if callable(instructions) else None,
            system=system,
            deps=deps,
            limits=limits,
            workspace=workspace,
            store=store,
            middleware=middleware,
            fallback=_listed(fallback or ()),
            no_fallback=fallback is not None and not fallback,
            escalate_to=escalate_to,
            private=_listed(private),
            allow=_listed(allow),
            ask=_listed(ask),
            deny=_listed(deny),
            workflow=workflow,
            temperature=temperature,
            no_stream=not stream,
            thinking=thinking,
            connection=Connection(api_key or "", base_url or "", dict(headers or {}), dict(model_options or {})),
        )
        self._definition = Definition(spec)

    if not TYPE_CHECKING:  # Python 3.11 knows no default for a type parameter

        def __class_getitem__(cls, given: Any) -> Any:
            return super().__class_getitem__(given if isinstance(given, tuple) else (given, Any))

    def override(
        self, *, model: str | Model | None = None, tools: Iterable[ToolLike] | None = None, deps: Deps | None = None
    ) -> AbstractContextManager[None]:
        """Put these in place of the agent's own for a `with` block, in this thread or task only.

        A sub-agent takes the model too, unless it names another than its parent's.
        """
        changes = {"only": None if tools is None else _toolset(tools), "deps": deps}
        return self._definition.overridden(model, {name: value for name, value in changes.items() if value is not None})

    def extract(
        self, paths: PathLike | Iterable[PathLike], kind: Shape[Given] | Json, **options: Unpack[ExtractOptions]
    ) -> Extraction[Given]:
        """Copy a type's fields from every file, each value with its place and quotation. See `ExtractOptions`.

        Args:
            paths: Folders, files or patterns in the workspace.
            kind: A class, or a JSON Schema, whose fields' descriptions tell the model what to look for.
        """
        return TypedExtraction(self._runner, paths, kind, options).finished()

    async def aextract(
        self, paths: PathLike | Iterable[PathLike], kind: Shape[Given] | Json, **options: Unpack[ExtractOptions]
    ) -> Extraction[Given]:
        """`extract`, without blocking the event loop."""
        return await TypedExtraction(self._runner, paths, kind, options).awaited()

    def steer(self, run_id: str, text: str) -> bool:
        """Say more to a run, in any process. The model gets it before its next step. False if the run has ended."""
        return self._runner.steer(run_id, checked_input(text))

    def sessions(self, *, user: str | None = None, search: str = "", limit: int = 100) -> list[Listed]:
        """One user's sessions, newest first; without `user`, those of no user in this workspace.

        Args:
            search: Only those whose requests, answers or results hold each of these words.
        """
        runner = self._runner
        if user is None:
            return runner.store.sessions.listed(runner.folder, limit, search, user="")
        return runner.store.sessions.listed(None, limit, search, user=checked_user(user))

    def usage(self, *, user: str | None = None) -> list[Day]:
        """What one user has spent, by day, newest first. Deleted sessions count too."""
        self._runner.store.count_older_spending()
        return self._runner.store.spending.by_day("" if user is None else checked_user(user))

    def delete_session(self, id: str) -> None:
        """Erase a session, with its attachments, its copies of files, and its words in caches and the audit."""
        erase_session(self._runner.store, self._runner.host.workspace, checked_session(id))

    def delete_user(self, user: str) -> None:
        """Erase all that is stored of a user: sessions, notes, usage, and their token and files at the service."""
        for runner in (self._runner, *helpers_of(self._runner)):  # each keeps its notes in its own store
            erase_user(runner.store, runner.host.workspace, checked_user(user))

    def undo(self, run_id: str, *, force: bool = False) -> Undo:
        """Put back the files that a run changed. Raises `UndoError` if the user has changed one since.

        Args:
            force: Go ahead all the same, keeping each of the user's versions as NAME.before-undo.
        """
        return undoing.undo(self._runner.for_run(run_id), run_id, force)

    def redo(self, run_id: str, *, force: bool = False) -> Undo:
        """Take back the undo of a run. `force` is as for `undo`."""
        return undoing.redo(self._runner.for_run(run_id), run_id, force)

    def fork(self, session: str) -> str:
        """A new session that starts with this one's history. Both share the workspace."""
        return self._runner.fork(checked_session(session))

    def cancel(self, run_id: str) -> bool:
        """Cancel a run, in whichever process it is. False if it is not under way."""
        return self._runner.cancel(run_id)

    def as_tool(
        self, name: str, description: str, *, output: Shape[Any] | Mapping[str, Any] | None = None
    ) -> Tool[..., str]:
        """This agent as another's tool. Each call is a child run, within the caller's budget and rules.

        Args:
            output: In place of the agent's type. The caller is given the JSON alone.
        """
        return Subagent(hand_over, self._definition, name=name, description=description, output=typed_output(output))

    def drop_results(self, session: str) -> int:
        """Hide a session's latest tool results from the model, for when a provider refuses them. Returns how many."""
        return self._runner.drop_results(checked_session(session))

    def events(self, session: str) -> list[Event]:
        """A session's whole log."""
        return self._runner.store.read(checked_session(session))

    def close(self) -> None:
        """Close the store, and stop MCP servers now, rather than at exit."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def runner_of(agent: Agent) -> Runner:
    """What an agent was assembled into, for the service or the evaluation that is given one."""
    return agent._runner


def _listed(values: Sequence[Any]) -> tuple[Any, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _toolset(tools: Iterable[ToolLike]) -> list[ToolLike]:
    if isinstance(tools, str | Kit) or callable(tools):
        raise ConfigError("tools must be a list, even of one tool.")
    return list(tools)
