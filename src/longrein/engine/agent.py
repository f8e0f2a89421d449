"""The library's front door."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

from longrein.core.errors import ConfigError
from longrein.core.events import ApprovalDecided, Decision, Event
from longrein.core.hooks import Middleware
from longrein.core.ids import new_id
from longrein.core.limits import Limits
from longrein.core.protocols import Model
from longrein.engine.asking import Asked
from longrein.engine.assembly import assemble
from longrein.engine.attachments import Given
from longrein.engine.flow import Flow
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.spec import PathLike, Spec
from longrein.engine.stream import Stream
from longrein.engine.toolset import ToolLike
from longrein.guards.answers import TypedOutput
from longrein.guards.approvals import FOR_SESSION
from longrein.guards.undo.restore import Undo
from longrein.models.connection import Connection
from longrein.models.thinking import Level
from longrein.tools.kit import Kit
from longrein.tools.subagent import Subagent, hand_over
from longrein.tools.tool import Tool

MAX_INPUT_CHARS = 2_000_000
MAX_REASON_CHARS = 10_000


class Agent:
    """A model, its tools and its limits. One agent can serve many sessions at once, from any thread.

    Args:
        model: "provider/model", "local", "demo" or a model object. By default, the one that the settings name.
        tools: Kits, functions, and names of built-in tools. By default, every built-in tool.
        instructions: Added to the system prompt.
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
        thinking: "off", "low" or "high". By default as the provider has it, but off for a small local model.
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
        instructions: str = "",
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
        if isinstance(tools, str | Kit) or callable(tools):
            raise ConfigError("tools must be a list, even of one tool.")
        spec = Spec(
            model=model,
            only=None if tools is None else list(tools),
            instructions=instructions,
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
        self._runner = assemble(spec)

    def run(
        self, input: str, *, session: str | None = None, output: Any = None, attachments: Sequence[Given] = ()
    ) -> Result:
        """Carry out one request.

        Args:
            session: An earlier result's `session_id`, or any name, to go on from. By default, a new session.
            output: A type. The answer is checked against it, and given as `Result.output`.
            attachments: Pictures, documents and tables to send with it, as paths or bytes.
        """
        return self.stream(input, session=session, output=output, attachments=attachments).result

    def stream(
        self, input: str, *, session: str | None = None, output: Any = None, attachments: Sequence[Given] = ()
    ) -> Stream:
        """Start a run. Iterate over the stream for its events and live text; then read its `result`."""
        name = new_id() if session is None else checked_session(session)
        return Stream(partial(self._runner.start, Asked(checked_input(input), attachments), name, _typed(output)))

    async def arun(
        self, input: str, *, session: str | None = None, output: Any = None, attachments: Sequence[Given] = ()
    ) -> Result:
        """`run`, without blocking the event loop."""
        stream = self.stream(input, session=session, output=output, attachments=attachments)
        async for _ in stream:
            pass
        return stream.result

    def astream(
        self, input: str, *, session: str | None = None, output: Any = None, attachments: Sequence[Given] = ()
    ) -> Stream:
        """`stream`, for `async for`."""
        return self.stream(input, session=session, output=output, attachments=attachments)

    def resume(self, run_id: str, *, output: Any = None) -> Result:
        """Carry on a run whose process died. For one that has ended, just its result."""
        return Stream(partial(self._runner.resume, run_id, None, _typed(output))).result

    def decide(
        self, approval_id: str, decision: Decision, *, for_session: bool = False, reason: str = "", output: Any = None
    ) -> Result:
        """Answer an approval that a run is waiting for, from any process, and carry the run on.

        Args:
            decision: "approve" or "deny".
            for_session: Approve what the approval's `grant` names for the rest of the session.
            reason: Why not. The model sees it.
        """
        decided = decision_on(approval_id, decision, for_session, reason)
        run_id = self._runner.store.run_asking(approval_id)
        return Stream(partial(self._runner.resume, run_id, decided, _typed(output))).result

    def undo(self, run_id: str, *, force: bool = False) -> Undo:
        """Put back the files that a run changed. Raises `UndoError` if the user has changed one since.

        Args:
            force: Go ahead all the same, keeping each of the user's versions as NAME.before-undo.
        """
        return self._runner.undo(run_id, force)

    def fork(self, session: str) -> str:
        """A new session that starts with this one's history. Both share the workspace."""
        return self._runner.fork(checked_session(session))

    def cancel(self, run_id: str) -> bool:
        """Cancel a run, in whichever process it is. False if it is not under way."""
        return self._runner.cancel(run_id)

    def as_tool(self, name: str, description: str) -> Tool[..., str]:
        """This agent as another's tool. Each call is a child run, within the caller's budget and rules."""
        return Subagent(hand_over, self._runner, name=name, description=description)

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
    """What an agent was assembled into, for the service that is given one."""
    return agent._runner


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


def decision_on(approval_id: str, decision: Decision, for_session: bool, reason: str) -> ApprovalDecided:
    if decision not in ("approve", "deny"):
        raise ConfigError(f'The decision must be "approve" or "deny", not {decision!r}.')
    if len(reason) > MAX_REASON_CHARS:
        raise ConfigError(f"The reason is over {MAX_REASON_CHARS:,} characters. Shorten it.")
    grant = FOR_SESSION if for_session and decision == "approve" else ""
    return ApprovalDecided(approval_id, decision, grant, reason.strip())


def _listed(values: Sequence[Any]) -> tuple[Any, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _typed(output: Any) -> TypedOutput | None:
    return None if output in (None, str) else TypedOutput(output)
