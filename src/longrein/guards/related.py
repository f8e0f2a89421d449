"""The changes to files that one reply asks for, which a person approves together."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile

from msgspec.structs import replace

from longrein.core.errors import ToolError
from longrein.core.messages import ToolCall
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.diffs import body_of, heading
from longrein.guards.policy import Policy
from longrein.tools.traits import Action


def changes_after(call: ToolCall, action: Action, run: Run, policy: Policy) -> list[tuple[ToolCall, Action]]:
    """The reply's later calls that would ask about a diff, up to one whose effects cannot be foreseen."""
    if action.kind != "diff" or action.is_command:
        return []
    found, run.drafts = [], dict(action.draft)
    try:
        for each in list(dropwhile(lambda other: other.call.id != call.id, run.state.open_calls.values()))[1:]:
            tool, later = policy.host.tools.get(each.call.name), run.journal.redactor.revealed(each.call)
            if tool is None or tool.traits.read_only or later.fault:
                continue
            if not (tool.is_built_in and callable(tool.traits.changes_workspace)):
                break
            with suppress(ToolError):  # if it works once its turn has come, it asks by itself
                verdict = policy.verdict(later := replace(later, arguments=tool.checked(later.arguments)), run)
                run.drafts |= {} if verdict.forbidden_by else verdict.action.draft
                found += [(later, verdict.action)] if verdict.asks and verdict.action.kind == "diff" else []
    finally:
        run.drafts = {}
    return found


def together(actions: Sequence[Action]) -> Action:
    if len(actions) == 1:
        return actions[0]
    titles, lines, last = list(dict.fromkeys(each.title for each in actions)), list[str](), ""
    for each in actions:
        lines += [heading(each.title)] if each.title != last and len(titles) > 1 and not each.files else []
        lines.append(body_of(each.preview))
        last = each.title
    named = titles if len(titles) <= 3 else [*titles[:2], say("and-more", len(titles) - 2)]
    return replace(
        actions[0],
        title=" · ".join([*named, say("count.changes", len(actions))] if len(titles) < len(actions) else named),
        preview="\n".join(lines),
        grant=actions[0].grant if len({each.grant for each in actions}) == 1 else "",
        seal=" ".join(each.seal for each in actions),
    )
