"""The same help for users' and MCP tools, from their names, descriptions and schemas alone.

Left to go step by step, a small model goes on to change what nobody asked for. So it first gathers with the tools that
only read, then decides in prose, and then lists the changes once.
"""

from typing import Any

from msgspec.structs import replace

from longrein.assist.checks.answers import report
from longrein.assist.checks.arguments import briefed, calls_for, invented, make, written_call
from longrein.assist.desk import Desk
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.conversation import PAGING_TOOL
from longrein.core.messages import ToolCall
from longrein.core.tokens import clip
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs
from longrein.tools.tool import Tool

_MOST_SHOWN = 10
_MOST_LOOKS = 3
_SUMMARY_TOKENS = 60
_NONE = "none"
_VERDICT = {
    "type": "object",
    "properties": {"condition": {"type": "string"}, "found": {"type": "string"}, "met": {"enum": ["yes", "no"]}},
    "required": ["condition", "found", "met"],
    "additionalProperties": False,
}


def use_own_tools(desk: Desk) -> str | None:
    """The answer, or None if the request is for none of these tools."""
    if not (tools := _shortlist(desk)) or not (tool := _pick(desk, tools, _SUMMARY_TOKENS)):
        return None
    readers = [each for each in tools if not desk.registry.may_change_things(each.name)]
    changers = [each for each in tools if each not in readers]
    is_order = bool(changers) and desk.mood() == "order"
    if is_order and tool in readers:  # it has named where the work begins, and not where it ends
        tool = _pick(desk, changers, _SUMMARY_TOKENS) or tool
    is_to_change = tool in changers and (is_order or _may_be_called(desk, tool))
    _gather(desk, tool, readers, is_to_change)
    if is_to_change:
        return _change(desk, tool, changers)
    if not desk.facts:
        return None
    if is_order or tool in changers:  # its report may read as if the change had been made
        return paragraphs(
            desk.words("I have only looked, and changed nothing.", "我只做了查询，没有做任何改动。"), report(desk)
        )
    return report(desk)


def _pick(desk: Desk, tools: list[Tool[..., Any]], summary_tokens: int) -> Tool[..., Any] | None:
    listed = "\n".join(_listed(tool, summary_tokens) for tool in tools)
    schema = {
        "type": "object",
        "properties": {"gist": {"type": "string"}, "tool": {"enum": [*(tool.name for tool in tools), _NONE]}},
        "required": ["gist", "tool"],
    }
    picked = desk.fill(FORMS["pick"], f"Tools:\n{listed}\n\nRequest: {clip(desk.question, 300)}", schema) or {}
    return next((tool for tool in tools if tool.name == picked.get("tool")), None)


def _may_be_called(desk: Desk, tool: Tool[..., Any]) -> bool:
    """Whether a tool that is not marked read-only may be called: it only informs, or the request orders it."""
    if "confirm" in desk.without:
        return True
    action = _listed(tool)
    if desk.classify(FORMS["effect"], action) == "informs":
        return True
    return desk.classify(FORMS["stance"], f"Action: {action}\nMessage: {clip(desk.question, 300)}") == "orders"


def _gather(desk: Desk, wanted: Tool[..., Any], readers: list[Tool[..., Any]], is_to_change: bool) -> None:
    """Gathers facts: calls the tools that take no argument, and then those that the model finds it needs."""
    lists = [tool for tool in readers if not tool.spec.parameters.get("required")]
    needs_no_more = wanted in lists and not wanted.spec.parameters["properties"]
    first = [wanted] if needs_no_more else [tool for tool in lists if tool is not wanted][:4]
    made = [ToolCall(tool.name) for tool in first]
    make(desk, made)
    left = [tool for tool in readers if tool not in first or tool.spec.parameters["properties"]]
    for _ in range(_MOST_LOOKS if left else 0):
        seen = list(map(written_call, made))
        remark = REMARKS["look further"] if made else ""
        if is_to_change:
            remark = REMARKS["before a change"].format(wanted.usage())
        must_call = wanted in readers and not any(call.name == wanted.name for call in made)
        if not (
            calls := [call for call in calls_for(desk, left, remark, int(must_call)) if written_call(call) not in seen]
        ):
            break
        make(desk, calls)
        made += calls
        if {tool.name for tool in left} <= {call.name for call in made}:
            break


def _change(desk: Desk, wanted: Tool[..., Any], tools: list[Tool[..., Any]]) -> str | None:
    decision = found = ""
    if desk.facts:
        is_met, found = _condition_checked(desk)
        if not is_met:
            return f"{found} {_nothing_done(desk)}".strip()
        decision = desk.ask(FORMS["decide"], briefed(desk, [wanted]))
    if not (calls := _changing_calls(desk, wanted, tools, decision)):
        return f"{decision} {_nothing_done(desk)}" if decision else None
    if "evidence" not in desk.without:
        calls, lacking = _without_invented(desk, calls)
        if lacking and (answer := desk.ask_user(_asking_for(desk, lacking))):
            desk.question += f"\n({lacking}: {answer})"
            calls, lacking = _without_invented(desk, _changing_calls(desk, wanted, tools, ""))
        if lacking or not calls:
            return desk.words("I have done nothing yet. ", "我还没有执行。") + (lacking and _asking_for(desk, lacking))
    results = make(desk, calls)
    failed = [
        f"{written_call(call)}: {each.text}" for call, each in zip(calls, results, strict=True) if each.outcome != "ok"
    ]
    if failed:
        done = [written_call(call) for call, each in zip(calls, results, strict=True) if each.outcome == "ok"]
        lines = [
            *(desk.words("Done: ", "已完成：") + each for each in done),
            *(desk.words("Not done: ", "未完成：") + each for each in failed),
        ]
        return "\n".join(lines)
    # With all that was gathered in view, it reports more than was done.
    desk.facts = [*filter(None, [found]), *desk.facts[-len(calls) :]]
    return report(desk)


def _condition_checked(desk: Desk) -> tuple[bool, str]:
    """Whether the order's condition, if it has one, is met; and what the facts show."""
    request, facts = clip(desk.question, 300), clip("\n".join(desk.facts), desk.room)
    if desk.classify(FORMS["condition"], request) == "always":
        return True, ""
    verdict = desk.fill(FORMS["holds"], f"Facts:\n{facts}\n\nRequest: {request}", _VERDICT) or {}
    return verdict.get("met") == "yes", str(verdict.get("found", ""))


def _changing_calls(desk: Desk, wanted: Tool[..., Any], tools: list[Tool[..., Any]], decision: str) -> list[ToolCall]:
    """The calls that make the change: of the wanted tool, and of any other that the model confirms."""
    # It is apt to use every tool that is in view, so others are shown only if need be, and each then needs a yes.
    others = [tool for tool in tools if tool is not wanted][:3]
    if others and desk.classify(FORMS["parts"], clip(desk.question, 300)) == "one":
        others = []
    calls = calls_for(desk, [wanted, *others], decision and f"Plan: {decision}")
    for tool in others:
        is_called = any(call.name == tool.name for call in calls)
        if is_called and not _may_be_called(desk, tool):
            calls = [call for call in calls if call.name != tool.name]
    return calls


def _asking_for(desk: Desk, lacking: str) -> str:
    return desk.words(f"What should {lacking} be?", f"请告诉我 {lacking} 是多少。")


def _without_invented(desk: Desk, calls: list[ToolCall]) -> tuple[list[ToolCall], str]:
    """The calls without their made-up arguments, and the names of the required ones among those."""
    kept, lacking = [], []
    for call in calls:
        made_up, required = invented(desk, call), desk.registry.find(call.name).spec.parameters.get("required", ())
        lacking += [name for name in made_up if name in required]
        kept.append(replace(call, arguments={name: v for name, v in call.arguments.items() if name not in made_up}))
    return kept, ", ".join(dict.fromkeys(lacking))


def _shortlist(desk: Desk) -> list[Tool[..., Any]]:
    """The user's tools. Of many, the one that the model picks, and those that share most words with it."""
    tools = [
        tool for name in desk.offered if not (tool := desk.registry.find(name)).is_built_in and name != PAGING_TOOL
    ]
    if len(tools) <= _MOST_SHOWN:
        return tools
    asked, picked = telling_terms(desk.question), _pick(desk, tools[:100], _SUMMARY_TOKENS // 3)

    def words_of(tool: Tool[..., Any]) -> set[str]:
        return telling_terms(_listed(tool))

    related = asked | (words_of(picked) if picked else set())

    def rank(tool: Tool[..., Any]) -> tuple[bool, int]:
        return tool is not picked, -2 * len(asked & words_of(tool)) - len(related & words_of(tool))

    return sorted(tools, key=rank)[:_MOST_SHOWN]


def _listed(tool: Tool[..., Any], tokens: int = _SUMMARY_TOKENS) -> str:
    examples = "".join(f" For example: {example}" for example in tool.traits.examples[:3])
    return f"{tool.name}: {clip(' '.join(tool.spec.description.split()), tokens)}{examples}"


def _nothing_done(desk: Desk) -> str:
    return desk.words("So I have changed nothing.", "所以我没有做任何改动。")
