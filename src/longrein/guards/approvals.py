"""The policy: lets a call run, refuses it, or parks it until a person decides."""

import hashlib
import json
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Parked
from longrein.core.errors import ConfigError, ConflictError, ToolError
from longrein.core.events import ApprovalDecided, ApprovalRequested
from longrein.core.hooks import Middleware
from longrein.core.ids import new_id
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.core.state import RunState
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.guards.rules import Rules, as_subject
from longrein.tools.registry import Registry
from longrein.tools.traits import Action

FOR_SESSION = "session"  # as a decision's grant, until `checked_decision` puts in what that covers


class Approvals(Middleware, Struct, frozen=True):
    """Applies the rules. No later layer changes a call, so what was approved is what runs."""

    phase = "permit"
    registry: Registry
    rules: Rules
    beyond_undo: Callable[[ToolCall], list[str]]

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        action = self._action(call, run)
        facts = (call.name, action.subject, call.arguments, action.is_command)
        chain = self.rules.chain()
        if rule := next((rule for rules in chain for rule in rules.deny if rule.touches(*facts)), None):
            return ToolResult(f"Not run: the user's rule {rule} forbids it. {say('no-other-way')}", "denied")
        if uncopied := self.beyond_undo(call):
            warning = say("too-large-for-undo", first_of(uncopied[::-1], 3))
            action = replace(action, asks=True, title=f"{action.title.rstrip('.')}. {warning}", kind="danger", grant="")
        allowed = bool(action.grant) and any(rule.covers(*facts) for rule in chain[-1].allow)
        allowed |= run.state.own_call is not None
        asks = any(rule.touches(*facts) for rules in chain for rule in rules.ask) or (action.asks and not allowed)
        granted = any(action.grant in each.conversation.grants for each in run.lineage)
        if refusal := _answer(call, action, asks and not granted, run):
            return refusal
        if run.state.amended(call.id) is None:
            return proceed(call)
        told = f"[The approver changed the arguments. It ran with: {as_subject(call.arguments)}]"
        try:
            result = proceed(call)
        except ToolError as error:
            error.args = (f"{error}\n{told}",)
            raise
        return replace(result, text=f"{told}\n{result.text}", parts=(told, *result.parts) if result.parts else ())

    def _action(self, call: ToolCall, run: Run) -> Action:
        tool = self.registry.find(call.name)
        action = tool.traits.action(call.arguments, run) if tool.traits.action else None
        if action and action.title:
            return action
        first = next(iter(tool.spec.parameters["properties"]), "")
        return Action(
            action.subject if action else as_subject(call.arguments.get(first, "")),
            asks=tool.needs_approval(call, run),
            title=say("call-tool", call.name),
            preview=json.dumps(call.arguments, ensure_ascii=False, indent=2, default=str),
            grant=f"{call.name} with {as_subject(call.arguments)}",
        )


def checked_decision(decided: ApprovalDecided, state: RunState, registry: Registry) -> ApprovalDecided:
    if (approval := state.approvals.get(decided.id)) is None:
        raise ConflictError(f"Approval {decided.id} is not open yet: the run is asking about another first.")
    request = approval.request
    if approval.decided:
        raise ConflictError(say("approval-decided-as", request.id, approval.decided.decision))
    if request not in state.undecided:
        raise ConflictError(say("approval-closed", request.id))
    tool = state.calls[request.call_id].call.name if request.call_id in state.calls else ""  # none, in a workflow
    if decided.decision == "approve" and tool and not registry.get(tool):
        raise ConfigError(f"This agent has no tool {tool}. Approve it from one that has the run's tools.")
    if request.kind == "question" and decided.decision == "approve" and not decided.answer:
        raise ConfigError(f"{request.id} is a question. Answer it, or deny it.")
    if request.kind != "question" and decided.answer:
        raise ConfigError(f"{request.id} is an approval, not a question. Approve it, or deny it.")
    if decided.grant and not request.grant:
        raise ConfigError(f"Approval {request.id} can only be given once, not for the session.")
    return replace(decided, grant=request.grant if decided.grant else "")


def check_arguments(decided: ApprovalDecided, state: RunState, registry: Registry) -> None:
    """Refuses changed arguments that do not fit, while the approval is still open. The call checks them again."""
    approval = state.approvals.get(decided.id)
    if decided.arguments is None or approval is None:
        return
    request, problems = approval.request, list[str]()
    tools = registry.all_within() if request.child else registry.tools.values()
    for tool in [each for each in tools if each.name == request.tool]:  # two agents may each have one of that name
        try:
            tool.checked(decided.arguments)
            return
        except ToolError as error:
            problems.append(str(error))
    if problems:
        raise ConfigError(problems[-1])


def _answer(call: ToolCall, action: Action, must_ask: bool, run: Run) -> ToolResult | None:
    """A refusal, or None for a call that may run. Raises `Parked` where there is no answer yet."""
    approvals = [each for each in list(run.state.approvals.values()) if not each.request.child]
    in_the_family = [each for one in run.lineage for each in list(one.state.approvals.values())]
    if not (must_ask or in_the_family):
        return None
    about = as_subject([call.name, call.arguments, action.title, action.preview])
    fingerprint = hashlib.sha256(about.encode(errors="backslashreplace")).hexdigest()[:32]
    for earlier in in_the_family:  # a no stands for the whole run, and whatever the rules have become since
        is_alike = earlier.request.fingerprint == fingerprint or (
            earlier in approvals and earlier.request.call_id == call.id
        )
        if is_alike and earlier.decided and earlier.decided.decision == "deny":
            why = say("they-said", earlier.decided.reason) if earlier.decided.reason else say("no-other-way")
            return ToolResult(f"{say('declined')} {why}", "denied")
    own = next((each for each in reversed(approvals) if each.request.call_id == call.id), None)
    is_current = own is not None and own.request.fingerprint == fingerprint
    if not must_ask or (own and own.decided and (is_current or own.decided.arguments is not None)):
        return None
    if not is_current:
        run.record(
            ApprovalRequested(
                id=new_id(8),
                call_id=call.id,
                tool=call.name,
                arguments=call.arguments,
                title=action.title,
                preview=action.preview,
                grant=action.grant,
                fingerprint=fingerprint,
                kind=action.kind,
            )
        )
    raise Parked
