"""The policy: lets a call run, refuses it, or parks it until a person decides."""

import hashlib
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Parked
from longrein.core.errors import ConfigError, ConflictError, ToolError
from longrein.core.events import ApprovalDecided, ApprovalRequested, RelatedCall
from longrein.core.hooks import Middleware
from longrein.core.ids import new_id
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.run import Run
from longrein.core.state import RunState
from longrein.core.words import say
from longrein.guards.policy import Policy
from longrein.guards.related import changes_after, together
from longrein.guards.rules import as_subject
from longrein.tools.registry import Registry
from longrein.tools.traits import Action

FOR_SESSION = "session"  # as a decision's grant, until `checked_decision` puts in what that covers


class Approvals(Middleware, Struct, frozen=True):
    """Applies the rules. No later layer changes a call, so what was approved is what runs."""

    phase = "permit"
    policy: Policy

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        verdict = self.policy.verdict(call, run)
        if rule := verdict.forbidden_by:
            return ToolResult(f"Not run: the user's rule {rule} forbids it. {say('no-other-way')}", "denied")
        if no := _refusal_of(call, verdict.action, run):
            why = say("they-said", no.reason) if no.reason else say("no-other-way")
            return ToolResult(f"{say('declined')} {why}", "denied")
        if verdict.asks and not _came_with_another(call, verdict.action, run):
            self._await_approval(call, verdict.action, run)
        if not verdict.action.rehearsed:
            return _as_amended(call, run, proceed)
        run.rehearsed = verdict.action.rehearsed
        try:
            return _as_amended(call, run, proceed)
        finally:
            run.rehearsed = None

    def _await_approval(self, call: ToolCall, action: Action, run: Run) -> None:
        """Returns if the call has been approved as it now stands. Raises `Parked` if not."""
        own = run.state.approval_of(call.id)
        if own and own.decided and own.decided.arguments is not None:
            return
        others = [each for each in changes_after(call, action, run, self.policy) if not _refusal_of(*each, run)]
        shown = together([action, *(each for _, each in others)])
        is_current = own and own.request.fingerprint in (_fingerprint(call, shown), _fingerprint(call, action))
        if own and own.decided and is_current:
            return
        if not is_current:
            run.record(
                ApprovalRequested(
                    id=new_id(8),
                    call_id=call.id,
                    tool=call.name,
                    arguments=call.arguments,
                    title=shown.title,
                    preview=shown.preview,
                    grant=shown.grant,
                    fingerprint=_fingerprint(call, shown),
                    kind=shown.kind,
                    related=tuple(RelatedCall(c.id, c.name, c.arguments, _fingerprint(c, each)) for c, each in others),
                )
            )
        raise Parked


def checked_decision(decided: ApprovalDecided, state: RunState, registry: Registry) -> ApprovalDecided:
    if (approval := state.approvals.get(decided.id)) is None:
        raise ConflictError(say("approval-not-open-yet", decided.id))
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


def _came_with_another(call: ToolCall, action: Action, run: Run) -> bool:
    """Whether it was approved, as it now stands, together with an earlier call."""
    approved = (each for each in list(run.state.approvals.values()) if each.decided and not each.request.child)
    covered = {(related.call_id, related.fingerprint) for each in approved for related in each.request.related}
    return (call.id, _fingerprint(call, action)) in covered


def _as_amended(call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
    """Makes the call, and tells the model if a person changed its arguments."""
    if run.state.amended(call.id) is None:
        return proceed(call)
    told = f"[The approver changed the arguments. It ran with: {as_subject(call.arguments)}]"
    try:
        result = proceed(call)
    except ToolError as error:
        error.args = (f"{error}\n{told}",)
        raise
    return replace(result, text=f"{told}\n{result.text}", parts=(told, *result.parts) if result.parts else ())


def _refusal_of(call: ToolCall, action: Action, run: Run) -> ApprovalDecided | None:
    """The no that it has had. That stands for the whole run, and whatever the rules have become since."""
    for one in run.lineage:
        for earlier in list(one.state.approvals.values()):
            if earlier.decided and earlier.decided.decision == "deny":
                request = earlier.request
                first = RelatedCall(request.call_id, request.tool, request.arguments, request.fingerprint)
                for each in (first, *request.related):
                    is_own = one is run and not request.child and each.call_id == call.id
                    is_repeated = (each.tool, each.arguments) == (call.name, call.arguments)
                    if is_own or is_repeated or each.fingerprint == _fingerprint(call, action):
                        return earlier.decided
    return None


def _fingerprint(call: ToolCall, action: Action) -> str:
    about = as_subject([call.name, call.arguments, action.title, action.preview, *action.seal.split()])
    return hashlib.sha256(about.encode(errors="backslashreplace")).hexdigest()[:32]
