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
from longrein.host.terms import telling_terms
from longrein.tools.desk import Desk, Form
from longrein.tools.tool import Tool

_MOST_SHOWN = 10
_MOST_LOOKS = 3
_NONE = "none of these"

PICK = Form(
    "pick",
    f'Name the tool that the request is about in the end, or "{_NONE}".',
    [
        ("Tools:\nparcels: Today's parcels.\nsend_back: Return a parcel.\n\nRequest: 张姐的包裹到了吗？", '"parcels"'),
        (
            "Tools:\nparcels: Today's parcels.\nsend_back: Return a parcel.\n\nRequest: Change the title in notes.md",
            f'"{_NONE}"',
        ),
        (
            "Tools:\nparcels: Today's parcels.\nsend_back: Return a parcel.\n\n"
            "Request: Get rid of Kim's parcel if it is damaged",
            '"send_back"',
        ),
        ("Tools:\narea: The area of a circle.\n\nRequest: What is the volume of a cube with sides of 3?", f'"{_NONE}"'),
    ],
    most_tokens=40,
)
DECIDE = Form(
    "decide",
    "Work out from the facts, in two short sentences, exactly what the request comes to. Name the ids and values.",
    [
        (
            'Facts:\nvans(): [{"van":"V1","tonnes":1},{"van":"V2","tonnes":3},{"van":"V3","tonnes":7}]\n\n'
            "Request: Hire the lightest van that can take 2 tonnes",
            "V2 (3) and V3 (7) can take 2 tonnes, and V1 (1) cannot. The lightest of those is V2, so hire V2.",
        ),
        (
            'Facts:\ntickets(): [{"id":"T4","owner":"周"},{"id":"T5","owner":"吴"},{"id":"T6","owner":"周"}]\n\n'
            "Request: 小周的工单都关掉",
            "小周的工单是 T4 和 T6。关闭 T4 和 T6。",
        ),
    ],
    most_tokens=140,
)
CONDITION = Form(
    "condition",
    'If the request is to be carried out only on some condition, write that as a question. If not, reply "none".',
    [
        ("Request: Order more toner if we have fewer than 5", "Do we have fewer than 5 toners?"),
        ("Request: 把小周的工单都关掉", "none"),
        ("Request: V2 周五没人用的话就租下来，不然不用了", "V2 周五没人用吗？"),
        ("Request: Hire the lightest van that can take 2 tonnes", "none"),
    ],
    most_tokens=50,
)
HOLDS = Form(
    "holds",
    "Say in one sentence what the facts show about the question. Then answer it with Yes or No.",
    [
        (
            'Facts:\nhires(): [{"van":"V2","day":"周五"}]\n\nQuestion: V2 周五没人用吗？',
            '{"found":"V2 周五已被租用，有人用。","answer":"no"}',
        ),
        (
            "Facts:\ntoners(): 3\n\nQuestion: Do we have fewer than 5 toners?",
            '{"found":"We have 3, which is fewer than 5.","answer":"yes"}',
        ),
    ],
    most_tokens=120,
)
WANTED = Form(
    "wanted",
    'Is the call what the request needs? Answer "yes" or "no".',
    [
        ('send_back: Return a parcel.\nRequest: Which parcels were returned?\nCall: send_back(id="P2")', '"no"'),
        ('send_back: Return a parcel.\nRequest: 把小金的包裹退回去\nCall: send_back(id="P2")', '"yes"'),
        (
            "area: The area of a circle.\nRequest: How large is a pond with a radius of 4?\nCall: area(radius=4)",
            '"yes"',
        ),
        ("area: The area of a circle.\nRequest: How far is it round a square of 4?\nCall: area(radius=4)", '"no"'),
    ],
    most_tokens=8,
)
_VERDICT = {
    "type": "object",
    "properties": {"found": {"type": "string"}, "answer": {"enum": ["yes", "no"]}},
    "required": ["found", "answer"],
    "additionalProperties": False,
}


def use_own_tools(desk: Desk) -> str | None:
    """The answer, or None if the request is for none of these tools."""
    if not (tools := _shortlist(desk)):
        return None
    listed = "\n".join(f"{tool.name}: {_summary(tool)}" for tool in tools)
    picked = desk.choose(
        PICK, f"Tools:\n{listed}\n\nRequest: {clip(desk.question, 300)}", [*(t.name for t in tools), _NONE]
    )
    if picked == _NONE:
        return None
    tool, readers = (
        desk.registry.find(picked),
        [each for each in tools if not desk.registry.may_change_things(each.name)],
    )
    _gather(desk, tool, readers)
    if tool in readers:
        return report(desk) if desk.facts else None
    return _change(desk, tool, [each for each in tools if each not in readers])


def _gather(desk: Desk, wanted: Tool[..., Any], readers: list[Tool[..., Any]]) -> None:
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
        must_call = wanted in readers and not any(call.name == wanted.name for call in made)
        if not (
            calls := [call for call in calls_for(desk, left, remark, int(must_call)) if written_call(call) not in seen]
        ):
            break
        make(desk, calls)
        made += calls


def _change(desk: Desk, wanted: Tool[..., Any], tools: list[Tool[..., Any]]) -> str | None:
    decision = ""
    if desk.facts:
        condition = desk.ask(CONDITION, f"Request: {clip(desk.question, 300)}")
        if condition and condition.strip('". ').lower() != "none":
            facts = clip("\n".join(desk.facts), desk.room)
            verdict = desk.fill(HOLDS, f"Facts:\n{facts}\n\nQuestion: {condition}", _VERDICT) or {}
            if verdict.get("answer") != "yes":
                return f"{verdict.get('found', '')} {_nothing_done(desk)}".strip()
        decision = desk.ask(DECIDE, briefed(desk, []))
    calls = calls_for(
        desk, [wanted, *(tool for tool in tools if tool is not wanted)][:4], decision and f"Plan: {decision}"
    )
    if not calls:
        return None
    for name in dict.fromkeys(call.name for call in calls) if "confirm" not in desk.without else ():
        first = next(call for call in calls if call.name == name)
        about = f"{name}: {_summary(desk.registry.find(name))}\nRequest: {clip(desk.question, 300)}"
        if not desk.agrees(WANTED, f"{about}\nCall: {written_call(first)}"):
            calls = [call for call in calls if call.name != name]
    if not calls:
        return f"{report(desk)} {_nothing_done(desk)}" if desk.facts else None
    if "evidence" not in desk.without:
        calls, lacking = _without_invented(desk, calls)
        if lacking:
            return desk.words(
                f"I have done nothing yet. What should {lacking} be?", f"我还没有执行。请告诉我 {lacking} 是多少。"
            )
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
    return report(desk)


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
    names = "\n".join(f"{tool.name}: {clip(_summary(tool), 25)}" for tool in tools[:100])
    text = f"Tools:\n{names}\n\nRequest: {clip(desk.question, 300)}"
    asked = telling_terms(desk.question)
    picked = desk.choose(PICK, text, [*(tool.name for tool in tools[:100]), _NONE])
    related = asked | (telling_terms(f"{picked} {_summary(desk.registry.find(picked))}") if picked != _NONE else set())

    def rank(tool: Tool[..., Any]) -> tuple[bool, int]:
        words = telling_terms(f"{tool.name} {_summary(tool)}")
        return tool.name != picked, -2 * len(asked & words) - len(related & words)

    return sorted(tools, key=rank)[:_MOST_SHOWN]


def _summary(tool: Tool[..., Any]) -> str:
    examples = "".join(f" For example: {example}" for example in tool.traits.examples[:3])
    return clip(" ".join(tool.spec.description.split()), 60) + examples


def _nothing_done(desk: Desk) -> str:
    return desk.words("So I have changed nothing.", "所以我没有做任何改动。")
