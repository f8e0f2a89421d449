"""The same help for users' and MCP tools, from their names, descriptions and schemas alone.

Left to go step by step, a small model goes on to change what nobody asked for. So it first gathers with the tools that
only read, and then thinks once about which changes to make.
"""

from typing import Any

from msgspec.structs import replace

from longrein.assist.checks.answers import report
from longrein.assist.checks.arguments import calls_decided, calls_for, described, invented, make, written_call
from longrein.assist.checks.records import held_to, sifted
from longrein.assist.desk import Desk, form_of
from longrein.assist.evidence.passages import material_of, search
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.conversation import PAGING_TOOL
from longrein.core.messages import ToolCall
from longrein.core.tokens import clip, text_tokens
from longrein.machine.terms import telling_terms
from longrein.machine.text import paragraphs
from longrein.tools.tool import Tool

_MOST_SHOWN = 10
_MOST_LISTS, _MOST_LOOKS = 5, 2
_PLAIN_TOKENS = 150  # of results, from which the answer can be copied
_SUMMARY_TOKENS = 60
Tools = list[Tool[..., Any]]


def use_own_tools(desk: Desk) -> str | None:
    """The answer, or None if the request is for none of these tools."""
    tools = _shortlist(desk)
    if not tools or not (tool := _pick(desk, tools, desk.requested()) or _pick_for_message(desk, tools)):
        return None
    readers = [each for each in tools if not desk.registry.may_change_things(each.name)]
    changers = [each for each in tools if each not in readers]
    if tool in changers and desk.classify(FORMS["effect"], _listed(tool)) == "informs":  # it is only not marked so
        readers, changers = [*readers, tool], [each for each in changers if each is not tool]
    is_order = changers and desk.classify(FORMS["mood"], clip(desk.question.partition("\n\n")[0], 150)) == "order"
    if is_order and tool in readers:  # it has named the first step
        tool = _pick(desk, changers, f"{desk.requested()}\n({desk.gist})") or tool
    before = len(desk.facts)
    _gather(desk, tool, readers, bool(is_order))
    if is_order and (answer := _change(desk, tool, changers)):
        return answer
    unchanged = desk.words("I have only looked, and changed nothing.", "我只做了查询，没有做任何改动。")
    if len(desk.facts) == before:
        return unchanged if is_order else None
    # Its report may read as if the change had been made.
    is_long = text_tokens("".join(desk.facts)) > _PLAIN_TOKENS and not is_order
    return paragraphs(unchanged if is_order or tool in changers else "", report(desk, is_long or None))


def _pick(desk: Desk, tools: Tools, request: str, summary_tokens: int = _SUMMARY_TOKENS) -> Tool[..., Any] | None:
    listed = "\n".join(_listed(tool, summary_tokens) for tool in tools)
    schema = form_of(gist={"type": "string"}, tool={"enum": [*(tool.name for tool in tools), "none"]})
    picked = desk.fill(FORMS["which tool"], f"Tools:\n{listed}\n\n{request}", schema) or {}
    desk.gist = picked.get("gist", "")
    return next((tool for tool in tools if tool.name == picked.get("tool")), None)


def _pick_for_message(desk: Desk, tools: Tools) -> Tool[..., Any] | None:
    """The tool for what an email asks, if the user wants that carried out. The email then joins the request."""
    found = [each.passage for each in search(desk, desk.question) if each.passage.path.endswith(".eml")]
    if not found or desk.classify(FORMS["message"]) != "obey":
        return None
    if tool := _pick(desk, tools, f"Request: {clip(found[0].text, 300)}"):
        desk.question = paragraphs(desk.question, material_of(found[:1], 300))
    return tool


def _gather(desk: Desk, wanted: Tool[..., Any], readers: Tools, is_order: bool) -> None:
    """Gathers facts: calls the related tools that take no argument, and then those that the model finds it needs."""
    about = telling_terms(f"{desk.question} {desk.gist} {described(wanted)}".replace("_", " "))
    related = [tool for tool in readers if about & telling_terms(_listed(tool).replace("_", " "))]
    lists = [tool for tool in related or readers if not tool.spec.parameters.get("required")]
    needs_no_more = wanted in lists and not (wanted.spec.parameters["properties"] or is_order)
    first = [wanted] if needs_no_more else [tool for tool in lists if tool is not wanted or is_order][:_MOST_LISTS]
    made = [ToolCall(tool.name) for tool in first]
    make(desk, made)
    left = [tool for tool in readers if tool.spec.parameters["properties"] or (tool not in first and not is_order)]
    for _ in range(_MOST_LOOKS if left else 0):
        remark = REMARKS["look further"] if made else ""
        if wanted not in readers:
            remark = REMARKS["before a change"].format(wanted.usage())
        must_call = wanted in readers and not any(call.name == wanted.name for call in made)
        seen = set(map(written_call, made))
        calls = [call for call in calls_for(desk, left, remark, int(must_call)) if written_call(call) not in seen]
        if is_order and first:  # it would open some record at random, and then decide by that alone
            calls = [call for call in calls if all(str(each) in desk.requested() for each in call.arguments.values())]
        make(desk, calls)
        made += calls
        if not calls or {tool.name for tool in left} <= {call.name for call in made}:
            break


def _change(desk: Desk, wanted: Tool[..., Any], tools: Tools) -> str:
    """Makes the changes, and says what was done in code's words. Empty if the model finds that none is called for."""
    # A draft shows which values the request leaves to be picked from a list.
    draft = calls_for(desk, [wanted], least=1) if desk.facts and wanted in tools else []
    verdicts = sifted(desk, draft[0]) if draft else {}
    if verdicts and all(any(each.values()) for each in verdicts.values()):  # no other way out is needed
        tools = [tool for tool in tools if tool is wanted or _is_asked_for(desk, tool.name)]
    decided = calls_decided(desk, tools, thinks=bool(desk.facts) and not verdicts)
    if own := [call for call in decided if call.name == wanted.name]:
        decided = [call for call in decided if call in own or _is_asked_for(desk, call.name)]
    if verdicts:
        decided = [*held_to(desk, verdicts, own), *(call for call in decided if call not in own)]
    calls, lacking = _without_invented(desk, decided)
    if lacking and (answer := desk.ask_user(_asking_for(desk, lacking))):
        desk.question += f"\n({lacking}: {answer})"
        calls, lacking = _without_invented(desk, calls_for(desk, tools))
    if lacking:
        return desk.words("I have done nothing yet. ", "我还没有执行。") + _asking_for(desk, lacking)
    done, failed = desk.words("Done: ", "已完成："), desk.words("Not done: ", "未完成：")
    return "\n".join(
        f"- {done if result.outcome == 'ok' else failed}{written_call(call)} → {clip(result.text, 100)}"
        for call, result in zip(calls, make(desk, calls), strict=True)
    )


def _is_asked_for(desk: Desk, name: str) -> bool:
    """Whether the request has the verb with which a tool's name begins."""
    return bool(telling_terms(name.partition("_")[0]) & telling_terms(f"{desk.question} {desk.gist}"))


def _asking_for(desk: Desk, lacking: str) -> str:
    return desk.words(f"What should {lacking} be?", f"请告诉我 {lacking} 是多少。")


def _without_invented(desk: Desk, calls: list[ToolCall]) -> tuple[list[ToolCall], str]:
    """The calls without their made-up arguments, and the names of the required ones among those."""
    kept, lacking = [], []
    for call in calls:
        made_up = [] if "evidence" in desk.without else invented(desk, call)
        required = desk.registry.find(call.name).spec.parameters.get("required", ())
        lacking += [name for name in made_up if name in required]
        kept.append(replace(call, arguments={name: v for name, v in call.arguments.items() if name not in made_up}))
    return kept, ", ".join(dict.fromkeys(lacking))


def _shortlist(desk: Desk) -> Tools:
    """The user's tools. Of many, the one that the model picks, and those that share most words with it."""
    tools = [
        tool for name in desk.offered if not (tool := desk.registry.find(name)).is_built_in and name != PAGING_TOOL
    ]
    if len(tools) <= _MOST_SHOWN:
        return tools
    asked, picked = telling_terms(desk.question), _pick(desk, tools[:100], desk.requested(), _SUMMARY_TOKENS // 3)

    def words_of(tool: Tool[..., Any]) -> set[str]:
        return telling_terms(_listed(tool))

    related = asked | (words_of(picked) if picked else set())

    def rank(tool: Tool[..., Any]) -> tuple[bool, int]:
        return tool is not picked, -2 * len(asked & words_of(tool)) - len(related & words_of(tool))

    return sorted(tools, key=rank)[:_MOST_SHOWN]


def _listed(tool: Tool[..., Any], tokens: int = _SUMMARY_TOKENS) -> str:
    examples = "".join(f" For example: {example}" for example in tool.traits.examples[:3])
    return f"{tool.name}: {clip(' '.join(tool.spec.description.split()), tokens)}{examples}"
