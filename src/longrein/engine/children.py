"""Child runs, for sub-agents and for the steps of workflows.

A child is an ordinary run in a session of its own, whose name follows from its parent's, so that a resumed parent finds
it. What the parent must know (spending, approvals, private reads) is copied to the parent's log as it happens.
"""

from collections.abc import Callable
from typing import Protocol, cast

from msgspec import Struct
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.abort import Parked
from longrein.core.errors import ToolError
from longrein.core.hooks import Middleware
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.core.state import RunState
from longrein.engine.asking import Asked
from longrein.engine.crew import Hands
from longrein.engine.relay import Relay
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.guards.typed_output import TypedOutput
from longrein.tools.output import as_json, json_value
from longrein.tools.registry import Registry
from longrein.tools.subagent import Subagent

MAX_DEPTH = 3
_LABEL_CHARS = 200


class Helper(Protocol):
    """Another agent, which can take a child run."""

    def under(self, parent: Runner) -> Runner: ...


class Delegation(Middleware, Struct, frozen=True):
    phase = "act"
    runner: Runner

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if self.runner.host.tools.works_in_pieces(call.name):
            with Hands(self.runner, run, call):
                return proceed(call)
        if not isinstance(tool := self.runner.host.tools.find(call.name), Subagent):
            return proceed(call)
        if not call.arguments["task"].strip():
            raise ToolError("The task is empty. Say what the sub-agent is to do.")
        runner = child_runner(self.runner, run, cast(Helper | None, tool.agent), call.arguments.get("tools"))
        output = tool.output or runner.output
        result = run_child(runner, run, call.id, call.arguments["task"], output)
        if result.status == "ok":
            return ToolResult(as_json(json_value(result.output)) if output and output.schema else result.answer)
        return ToolResult(f"Error: the sub-agent stopped ({result.status}: {result.error}). {result.answer}", "error")


def child_runner(own: Runner, parent: Run, helper: Helper | None, tools: list[str] | None) -> Runner:
    """The child's agent, held to everything that its parent is."""
    if (depth := len(parent.lineage)) > MAX_DEPTH:
        raise ToolError(f"Sub-agents go {MAX_DEPTH} deep at most. Do this yourself.")
    if other := helper.under(own) if helper else None:
        other = other.within(other.host.boundary.held_to(own.host.boundary))
        other.host.workspace.privacy.look_again()
    child = replace(other or own, store=own.store, daily_budgets=own.daily_budgets, setup={})
    child.fleet = None if other else own.fleet  # workers have only the one agent
    if not other:
        child.workflow = child.output = None
    registry, workspace = child.host.tools, own.host.workspace
    if other:
        uses_files = any(tool.traits.sees_workspace for tool in registry.tools.values())
        if uses_files and not workspace.covers(other.host.workspace):
            raise ToolError("That agent sees other files than its parent. Give both one workspace and private list.")
        child.rules, child.middleware = replace(other.rules, outer=own.rules), [*own.middleware, *other.middleware]
        if own.has_own_deps and (other.deps is None or other.deps is own.replaced_deps):
            child.deps, child.has_own_deps, child.replaced_deps = own.deps, True, own.replaced_deps
        child.secrets = own.secrets.joined(other.secrets)
    wanted = registry.tools if tools is None else {registry.find(name).name for name in tools}
    chosen = [tool for tool in registry.tools.values() if tool.name in wanted]
    chosen = [tool for tool in chosen if depth < MAX_DEPTH or not isinstance(tool, Subagent)]
    limited = {name: traits for name, traits in own.host.built_in.items() if traits.limits_reading}
    child.host = replace(
        child.host, workspace=workspace, tools=Registry(chosen), built_in={**child.host.built_in, **limited}
    )
    child.limits = child.limits if other else parent.state.limits
    return child


def run_child(
    runner: Runner, parent: Run, key: str, task: str, output: TypedOutput | None = None, label: str = ""
) -> Result:
    """Starts it, carries it on, or gives what it came to before. Raises `Parked` if it waits for a person."""
    session = f"{parent.id}.{key}"
    if session not in parent.state.children:
        parent.record(ev.ChildStarted(session, key, (label or task)[:_LABEL_CHARS]))
    while True:
        parent.working_children.add(session)
        try:
            result = _carry_on(runner, parent, key, task, output)
        finally:
            parent.working_children.discard(session)
        if result.status != "waiting":
            break
        if (asked := runner.state_of(result.run_id).undecided[0]).id not in parent.state.approvals:
            parent.record(replace(asked, call_id=key, child=session))
        _await_decision(runner, parent, asked.id)
    if not parent.state.children[session].status:
        with runner.reading(session) as journal:
            stayed_inside = not runner.host.tools.has_read_outside(journal.conversation)
        parent.record(ev.ChildEnded(session, result.run_id, result.status, stayed_inside))
    parent.abort.check()
    return result


def _carry_on(runner: Runner, parent: Run, key: str, task: str, output: TypedOutput | None) -> Result:
    session = f"{parent.id}.{key}"
    run_id = runner.store.latest_run(None, session_id=session)
    relay = Relay(parent, session, key, runner.state_of(run_id) if run_id else RunState())
    relay.catch_up([] if run_id is None else runner.store.read_run(run_id))
    abort = parent.abort.inner()
    if run_id is None:
        asked = Asked(task, user=parent.state.user, context=parent.state.data, output=output, parent=parent.id)
        asked = replace(asked, private_paths=list(parent.conversation.private_paths))
        return runner.start(asked, session, abort, relay, parent)
    answers = (parent.state.approvals.get(each.id) for each in relay.state.undecided)
    decided = next((each.decided for each in answers if each and each.decided), None)
    return runner.resume(run_id, decided, output, abort, relay, parent)


def _await_decision(runner: Runner, parent: Run, approval_id: str) -> None:
    """Waits for a decision while a sibling works, and records it. After that it raises `Parked`."""
    # While a sibling works, the run holds its session, and so must take the decision itself. After that it parks.
    while parent.working_children:
        if decided := runner.store.decisions.on(approval_id):
            parent.record(decided)
            return
        parent.abort.sleep(runner.store.poll_seconds)
    raise Parked
