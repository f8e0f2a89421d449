"""What the rules, and the session so far, say of one call."""

import json
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.messages import ToolCall
from longrein.core.run import Run
from longrein.core.tokens import first_of
from longrein.core.words import say
from longrein.guards.rules import Rule, Rules, as_subject
from longrein.tools.kit import Host
from longrein.tools.traits import Action


class Verdict(Struct, frozen=True):
    action: Action
    asks: bool = False
    forbidden_by: Rule | None = None


class Policy(Struct, frozen=True):
    host: Host
    rules: Rules
    beyond_undo: Callable[[ToolCall, Run], list[str]]

    def verdict(self, call: ToolCall, run: Run) -> Verdict:
        traits, chain = self.host.tools.find(call.name).traits, self.rules.chain()
        is_plain_reading = traits.read_only and traits.sees_workspace and not traits.approval
        if is_plain_reading and not self._restrictions():  # nothing could stop it, and most steps are such
            return Verdict(Action(""))
        action = self._action(call, run)
        facts = [(call.name, each, call.arguments, action.is_command) for each in action.files or [action.subject]]

        def touching(rules: Iterable[Rule]) -> Rule | None:
            return next((rule for rule in rules for each in facts if rule.touches(*each)), None)

        if rule := touching(rule for rules in chain for rule in rules.deny):
            return Verdict(action, forbidden_by=rule)
        if uncopied := self.beyond_undo(call, run):
            warning = say("too-large-for-undo", first_of(uncopied[::-1], 3))
            action = replace(action, asks=True, title=f"{action.title.rstrip('.')}. {warning}", kind="danger", grant="")
        allowed = bool(action.grant) and all(any(rule.covers(*each) for rule in chain[-1].allow) for each in facts)
        granted = any(action.grant in each.conversation.grants for each in run.lineage)
        is_ruled = bool(touching(rule for rules in chain for rule in rules.ask))
        asks = not granted and (is_ruled or (action.asks and not (allowed or run.state.own_call)))
        if (
            action.rehearse
            and self._goes_by_effects(call, run, asks and not is_ruled)
            and (shown := action.rehearse(call.id))
        ):
            return Verdict(shown, not granted and (shown.asks or self._guards_any(shown.files)))
        return Verdict(action, asks)

    def _action(self, call: ToolCall, run: Run) -> Action:
        tool = self.host.tools.find(call.name)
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

    def _goes_by_effects(self, call: ToolCall, run: Run, would_ask: bool) -> bool:
        """Whether code is judged by what it does. Once it is, or is not, that holds whatever the rules become."""
        if run.state.calls[call.id].started:
            return True
        if earlier := run.state.approval_of(call.id):
            return earlier.request.kind == "diff"
        is_limited = any(traits.limits_reading for traits in self.host.built_in.values())
        return would_ask and not is_limited and not any(map(self._limits_reading, self._restrictions()))

    def _restrictions(self) -> list[Rule]:
        return [rule for rules in self.rules.chain() for rule in (*rules.deny, *rules.ask)]

    def _limits_reading(self, rule: Rule) -> bool:
        """Whether the rule keeps the model from something that code could read. What it reads cannot be watched."""
        named = [traits for name, traits in self.host.built_in.items() if fnmatchcase(name, rule.tool)]
        is_a_ban = rule.pattern is None and any(rule in rules.deny for rules in self.rules.chain())
        return any(each.sees_workspace and (each.read_only or (is_a_ban and each.runs_code)) for each in named)

    def _guards_any(self, files: Iterable[str]) -> bool:
        """Whether a rule would stop a file tool from changing one of these."""
        tools = [name for name, traits in self.host.built_in.items() if callable(traits.changes_workspace)]
        rules = [(rule, tool) for rule in self._restrictions() for tool in tools if fnmatchcase(tool, rule.tool)]
        return any(rule.touches(tool, file, {"path": file}, False) for rule, tool in rules for file in files)
