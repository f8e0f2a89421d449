"""The library's front door."""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Self

from longrein.config.models import ModelChooser
from longrein.config.settings import Settings
from longrein.config.toolkit import STORE_FILE, PathLike, ToolLike, choose_help, choose_tools, open_workspace
from longrein.core.errors import ConfigError
from longrein.core.events import Event
from longrein.core.ids import new_id
from longrein.core.limits import Limits
from longrein.core.protocols import Middleware, Model
from longrein.middleware.answers import TypedOutput
from longrein.result import Result
from longrein.runner import Runner
from longrein.safety.secrets import Secrets
from longrein.store.sqlite import SqliteStore
from longrein.stream import Stream
from longrein.tools.registry import Registry

MAX_INPUT_CHARS = 2_000_000


class Agent:
    """A model, its tools and its limits. One agent can serve many sessions at once, from any thread.

    Args:
        model: "provider/model", "local", "demo" or a model object. By default, the one that the settings name.
        tools: Functions, and names of built-in tools. By default, every built-in tool.
        instructions: Added to the system prompt.
        workspace: The folder that file tools see.
        store: The SQLite file of the log, or ":memory:". By default it is in LONGREIN_HOME.
        middleware: Layers around model calls and tool calls, outermost first.
        fallback: Models to try in turn when the provider before them is down.
        escalate_to: A stronger model that takes over a run which fails, loops or runs out of steps.
        private: Patterns for workspace files that must never reach a remote model or a network tool.
        stream: Whether to ask the server for a stream.
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        tools: Iterable[ToolLike] | None = None,
        instructions: str = "",
        limits: Limits | None = None,
        workspace: PathLike | None = None,
        store: PathLike | None = None,
        middleware: Sequence[Middleware] = (),
        fallback: Sequence[str | Model] | None = None,
        escalate_to: str | Model | None = None,
        private: Sequence[str] = (),
        temperature: float | None = None,
        stream: bool = True,
    ) -> None:
        settings = Settings.load()
        folder = open_workspace(settings, workspace, [private] if isinstance(private, str) else private, store)
        routing = ModelChooser(settings, temperature, stream).route(model, fallback, escalate_to)
        chosen = choose_tools(tools, settings, folder, may_read_private=any(m.is_local for m in routing.models))
        self._runner = Runner(
            store=SqliteStore(store or settings.home / STORE_FILE),
            workspace=folder,
            routing=routing,
            registry=Registry(chosen),
            secrets=Secrets(settings.secrets()),
            limits=limits or Limits(),
            instructions=instructions,
            help=choose_help(settings),
            middleware=middleware,
        )
        for note in settings.notes:
            logging.getLogger("longrein").warning(note)

    def run(self, input: str, *, session: str | None = None, output: Any = None) -> Result:
        """Carry out one request.

        Args:
            session: An earlier result's `session_id`, or any name, to go on from. By default, a new session.
            output: A type. The answer is checked against it, and given as `Result.output`.
        """
        return self.stream(input, session=session, output=output).result

    def stream(self, input: str, *, session: str | None = None, output: Any = None) -> Stream:
        """Start a run. Iterate over the stream for its events and live text; then read its `result`."""
        name = new_id() if session is None else checked_session(session)
        return Stream(partial(self._runner.start, checked_input(input), name, _typed(output)))

    async def arun(self, input: str, *, session: str | None = None, output: Any = None) -> Result:
        """`run`, without blocking the event loop."""
        stream = self.stream(input, session=session, output=output)
        async for _ in stream:
            pass
        return stream.result

    def astream(self, input: str, *, session: str | None = None, output: Any = None) -> Stream:
        """`stream`, for `async for`."""
        return self.stream(input, session=session, output=output)

    def resume(self, run_id: str, *, output: Any = None) -> Result:
        """Carry on a run whose process died. For one that has ended, just its result."""
        return Stream(partial(self._runner.resume, run_id, _typed(output))).result

    def cancel(self, run_id: str) -> bool:
        """Cancel a run, in whichever process it is. False if it is not under way."""
        return self._runner.store.request_cancel(run_id)

    def drop_results(self, session: str) -> int:
        """Hide a session's latest tool results from the model, for when a provider refuses them. Returns how many."""
        return self._runner.drop_results(checked_session(session))

    def events(self, session: str) -> list[Event]:
        """A session's whole log."""
        return self._runner.store.read(checked_session(session))

    def close(self) -> None:
        """Close the store and stop a local model now, rather than at exit."""
        self._runner.store.close()
        for model in self._runner.routing.models:
            getattr(model, "close", lambda: None)()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def checked_input(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ConfigError("The request is empty. Give the agent some text.")
    if len(text) > MAX_INPUT_CHARS:
        raise ConfigError(f"The request is over {MAX_INPUT_CHARS:,} characters. Put it in a workspace file.")
    return text


def checked_session(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[\w.:@-]{1,128}", name):
        raise ConfigError(f"{name!r} cannot name a session. Use up to 128 letters, digits and . : @ _ -")
    return name


def _typed(output: Any) -> TypedOutput | None:
    return None if output in (None, str) else TypedOutput(output)
