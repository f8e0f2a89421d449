"""Has a small model fill in the arguments of calls, and checks where their values came from."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from longrein.assist.desk import Desk, form_of
from longrein.assist.prompts import FORMS
from longrein.core.messages import Json, ToolCall, ToolResult
from longrein.core.tokens import clip
from longrein.guards.receipts.check import sources_in
from longrein.guards.receipts.numbers import values_in
from longrein.machine.terms import searchable
from longrein.machine.text import paragraphs
from longrein.tools.guides import guide_of
from longrein.tools.output import as_json
from longrein.tools.tool import Tool

MOST_CALLS = 8
_ID_OR_ADDRESS = re.compile(r"[\w.+-]+@[\w.-]*\w|https?://[!-~]+|\b[A-Za-z]+[-_#]?\d[\w-]*|\d{5,}", re.ASCII)
_OF_DATES = re.compile(r"date|day|time|when|日期|时间", re.IGNORECASE)
_SPELLED = (
    ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"),
    "零一二三四五六七八九十",
    "〇壹两叁肆伍陆柒捌玖拾",
)


def described(tool: Tool[..., Any]) -> str:
    parameters = tool.spec.parameters["properties"].items()
    notes = [
        f"\n  {name}: {each['description']}"
        for name, each in parameters
        if isinstance(each, dict) and "description" in each
    ]
    return f"{tool.usage()}: {clip(' '.join(tool.spec.description.split()), 120)}{clip(''.join(notes), 300)}"


def calls_for(desk: Desk, tools: Sequence[Tool[..., Any]], remark: str = "", least: int = 0) -> list[ToolCall]:
    """The calls of these tools that the model finds that the request needs."""
    return _calls(desk.fill(FORMS["fill"], _posed(desk, tools, remark), _schema(tools, least)) or [])


def calls_decided(desk: Desk, tools: Sequence[Tool[..., Any]], thinks: bool) -> list[ToolCall]:
    """The same for tools that change something, once the model has said what it concludes from the facts."""
    schema = form_of(finding={"type": "string", "maxLength": 300}, calls=_schema(tools, 0))
    return _calls((desk.fill(FORMS["decide"], _posed(desk, tools), schema, thinks) or {}).get("calls", []))


def _schema(tools: Sequence[Tool[..., Any]], least: int) -> Json:
    shapes = [
        form_of(tool={"const": tool.name}, arguments={"additionalProperties": False} | tool.spec.parameters)
        for tool in tools
    ]
    return {"type": "array", "items": {"anyOf": shapes}, "minItems": least, "maxItems": MOST_CALLS}


def _posed(desk: Desk, tools: Sequence[Tool[..., Any]], remark: str = "") -> str:
    takes_a_date = any(_OF_DATES.search(as_json(tool.spec.parameters)) for tool in tools if not tool.is_built_in)
    shown = "Tools:\n" + "\n".join(map(described, tools)) + clip("".join(dict.fromkeys(map(guide_of, tools))), 200)
    return paragraphs(desk.today() if takes_a_date else "", shown, desk.known(), desk.requested(desk.room // 3), remark)


def _calls(listed: list[Json]) -> list[ToolCall]:
    return [ToolCall(each["tool"], each["arguments"]) for each in {as_json(each): each for each in listed}.values()]


def make(desk: Desk, calls: Sequence[ToolCall]) -> list[ToolResult]:
    """Makes the calls, and adds their results to the facts, a record to a line."""
    results = desk.calls(calls) if calls else []
    for call, result in zip(calls, results, strict=True):
        text = result.text
        text = "\n" + text[1:-1].replace("},{", "}\n{") if text.startswith("[{") and text.endswith("}]") else f" {text}"
        desk.facts.append(f"{written_call(call)}:{clip(text, desk.room // max(2, len(calls)))}")
    return results


def written_call(call: ToolCall) -> str:
    return f"{call.name}({', '.join(f'{name}={as_json(value)}' for name, value in call.arguments.items())})"


def invented(desk: Desk, call: ToolCall) -> list[str]:
    """The arguments that hold an amount, an id or an address which came from neither the user nor a result."""
    run = desk.run
    sources = sources_in(run.conversation, run.conversation.prefix.users_part, desk.registry)
    everything = searchable("\n".join(each.text for each in sources))
    said = [each.text for each in sources if each.name not in run.state.calls]
    said += [each.decided.answer for each in run.state.approvals.values() if each.decided]
    given = "\n".join([*said, *_records_about(desk, call)])
    text, figures = searchable(given), values_in(given)
    for numerals in _SPELLED:
        figures |= {Decimal(n) for n, word in enumerate(numerals) if re.search(rf"(?<![a-z]){word}(?![a-z])", text)}
    figures |= {Decimal(figure) for figure in re.findall(r"\d+", text[:20_000]) if len(figure) < 20}

    def is_backed(value: Any) -> bool:
        if isinstance(value, dict | list):
            return all(map(is_backed, value.values() if isinstance(value, dict) else value))
        if isinstance(value, bool) or value is None:
            return True
        if isinstance(value, int | float) or re.fullmatch(r"-?\d+(\.\d+)?", value):
            return abs(Decimal(str(value))) in figures
        return all(searchable(found) in everything for found in _ID_OR_ADDRESS.findall(value))

    properties = desk.registry.find(call.name).spec.parameters["properties"]
    return [
        name
        for name, value in call.arguments.items()
        if not (is_backed(value) or _is_listed(value, properties.get(name)))
    ]


def _records_about(desk: Desk, call: ToolCall) -> Iterator[str]:
    """The parts of this run's results that name what the call names. A figure from any other is a coincidence."""
    names = [searchable(value) for value in call.arguments.values() if isinstance(value, str) and not value.isdigit()]
    for each in desk.run.state.calls.values():
        if each.finished and each.call.name != call.name:
            for record in re.split(r"\}\s*,\s*\{|\n", each.text):
                about = searchable(f"{written_call(each.call)} {record}")
                if not names or any(name and name in about for name in names):
                    yield record


def _is_listed(value: Any, schema: Any) -> bool:
    """Whether the tool's own schema offers the value."""
    return isinstance(schema, dict) and (value == schema.get("default") or value in schema.get("enum", ()))
