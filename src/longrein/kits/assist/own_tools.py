"""The same help for users' and MCP tools, from their names, descriptions and schemas alone.

Left to go step by step, a small model goes on to change what nobody asked for. So it first gathers with the tools that
only read, then decides in prose, and then lists the changes once.
"""

from typing import Any

from msgspec.structs import replace

from longrein.core.context import PAGING_TOOL
from longrein.core.messages import ToolCall
from longrein.core.tokens import clip
from longrein.guards.narrow.answering import report
from longrein.guards.narrow.arguments import briefed, calls_for, invented, make, written_call
from longrein.guards.narrow.mood import ORDER, mood
from longrein.host.terms import telling_terms
from longrein.host.text import paragraphs
from longrein.kits.assist.orders import condition_checked, has_condition, has_several_parts, is_ordered
from longrein.tools.desk import Desk, Form
from longrein.tools.output import as_json
from longrein.tools.tool import Tool

_MOST_SHOWN = 10
_MOST_LOOKS = 3
_SUMMARY_TOKENS = 60
_NONE = "none"
_INFORMS, _CHANGES = "It gives information", "It changes something"
_BEFORE_A_CHANGE = "Next comes {}. First look up what it needs, where the request and the facts do not have it."

_PARCELS = "Tools:\nparcels: Today's parcels.\nsend_back: Return a parcel.\n\n"
_VANS = (
    "Tools:\nvans: The vans and what they carry.\nhire_van: Hire a van for a day.\n"
    "driver_phone: A driver's phone number.\n\n"
)
_PICKS = (
    (_PARCELS, "张姐的包裹到了吗？", "to know if a parcel has come", "parcels"),
    ("", "Change the title in notes.md", "a file changed", _NONE),
    ("", "Get rid of Kim's parcel if it is damaged", "a parcel returned", "send_back"),
    ("", "Which parcels were sent back?", "to know about parcels", "parcels"),
    (_VANS, "V2 周五没人用的话就给小周留着，不然算了", "a van hired", "hire_van"),
    ("", "谁开最大的那辆车？他电话多少？", "a driver's phone number", "driver_phone"),
    ("", "合同里押金是多少？", "to know what a contract says", _NONE),
    ("", "We need the lightest van that takes 2 tonnes, for Monday", "a van hired", "hire_van"),
    ("", "Is it raining in Lyon?", "the weather", _NONE),
    ("Tools:\narea: The area of a circle.\n\n", "How much does a cube with sides of 3 hold?", "a cube's volume", _NONE),
)
# Asked for the name alone, it goes by shared words, and finds no tool for a request in another language.
PICK = Form(
    "pick",
    f'Say in English what the user wants. Then name the tool that does it, or "{_NONE}".',
    [
        (f"{tools}Request: {request}", as_json({"gist": f"The user wants {wish}.", "tool": name}))
        for tools, request, wish, name in _PICKS
    ],
    most_tokens=120,
)
DECIDE = Form(
    "decide",
    "Work out from the facts, in two short sentences, exactly which calls of the tool the request "
    "comes to. Name the ids and values.",
    [
        (
            "Tools:\nhire_van(van: string, day: string): Hire a van for a day.\n\n"
            'Facts:\nvans(): [{"van":"V1","tonnes":1},{"van":"V2","tonnes":3},{"van":"V3","tonnes":7}]\n\n'
            "Request: We need the lightest van that can take 2 tonnes, on Monday",
            "V2 (3) and V3 (7) can take 2 tonnes, and V2 is the lighter. So hire V2 for Monday.",
        ),
        (
            "Tools:\nclose_ticket(id: string): Close a ticket.\n\n"
            'Facts:\ntickets(): [{"id":"T4","owner":"周"},{"id":"T5","owner":"吴"},{"id":"T6","owner":"周"}]\n\n'
            "Request: 小周的工单都关掉",
            "小周的工单是 T4 和 T6。关闭 T4 和 T6。",
        ),
    ],
    most_tokens=140,
)
EFFECT = Form(
    "effect",
    "Say what each tool does.",
    [
        ("send_back: Return a parcel.", as_json(_CHANGES)),
        ("area: Work out the area of a circle.", as_json(_INFORMS)),
        ("find_van: Search for a free van.", as_json(_INFORMS)),
        ("close_ticket: 关闭工单", as_json(_CHANGES)),
    ],
    most_tokens=12,
)


def use_own_tools(desk: Desk) -> str | None:
    """The answer, or None if the request is for none of these tools."""
    if not (tools := _shortlist(desk)) or not (tool := _pick(desk, tools, _SUMMARY_TOKENS)):
        return None
    readers = [each for each in tools if not desk.registry.may_change_things(each.name)]
    changers = [each for each in tools if each not in readers]
    is_order = bool(changers) and mood(desk) == ORDER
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
    picked = desk.fill(PICK, f"Tools:\n{listed}\n\nRequest: {clip(desk.question, 300)}", schema) or {}
    return next((tool for tool in tools if tool.name == picked.get("tool")), None)


def _may_be_called(desk: Desk, tool: Tool[..., Any]) -> bool:
    """A tool that is not marked read-only may, if by its description it only informs, or if the request orders it."""
    if "confirm" in desk.without:
        return True
    action = _listed(tool)
    return desk.choose(EFFECT, action, (_INFORMS, _CHANGES)) == _INFORMS or is_ordered(desk, action)


def _gather(desk: Desk, wanted: Tool[..., Any], readers: list[Tool[..., Any]], is_to_change: bool) -> None:
    """Tools that take no argument are simply called. For the others, the model says what is still missing."""
    lists = [tool for tool in readers if not tool.spec.parameters.get("required")]
    needs_no_more = wanted in lists and not wanted.spec.parameters["properties"]
    first = [wanted] if needs_no_more else [tool for tool in lists if tool is not wanted][:4]
    made = [ToolCall(tool.name) for tool in first]
    make(desk, made)
    left = [tool for tool in readers if tool not in first or tool.spec.parameters["properties"]]
    for _ in range(_MOST_LOOKS if left else 0):
        seen = list(map(written_call, made))
        remark = "Look up only what the request asks for and the facts do not have yet." if made else ""
        if is_to_change:
            remark = _BEFORE_A_CHANGE.format(wanted.usage())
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
        is_met, found = condition_checked(desk) if has_condition(desk) else (True, "")
        if not is_met:
            return f"{found} {_nothing_done(desk)}".strip()
        decision = desk.ask(DECIDE, briefed(desk, [wanted]))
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


def _changing_calls(desk: Desk, wanted: Tool[..., Any], tools: list[Tool[..., Any]], decision: str) -> list[ToolCall]:
    """It is apt to use every tool that is in view, so others are shown only if need be, and each then needs a yes."""
    others = [tool for tool in tools if tool is not wanted][:3]
    if others and not has_several_parts(desk):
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
    """An optional argument that was made up is dropped. The required ones are named, for the user to give."""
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
