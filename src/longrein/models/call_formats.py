"""The ways in which model families write a tool call as text."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from longrein.core.messages import Json
from longrein.machine import lenient_json
from longrein.machine.patterns import lazy_pattern
from longrein.models.draft import RawCall

_DSML = r"\s*(?:[｜|\s]{0,6}DSML[｜|\s]{0,6})?"  # the bars vary in number, width and spacing
_SPECIAL = r"<\s?[｜|]\s?tool[▁_]{0}\s?[｜|]\s?>".format
_NAME = r"[\w.-]{1,64}"
_WRAPPER = rf"{_DSML}(?:tool_?calls|function_?calls|(?<=[｜| ])calls)\s*>"
_SECTION = _SPECIAL("calls[▁_](?:section_)?(?:begin|end)")

OPENER = lazy_pattern(
    rf"<tool_call>|<function[= ]|<{_WRAPPER}|<{_DSML}invoke\s|\[TOOL_CALLS\]|<\|python_tag\|>"
    rf"|{_SECTION}|{_SPECIAL('call[▁_]begin')}"
)
_BETWEEN = lazy_pattern(
    rf"(?:[\s;]|</tool_call>|</?{_WRAPPER}|{_SECTION}|{_SPECIAL('call[▁_]end')}|<\|python_tag\|>|<\|eo[mt]_id\|>)*+"
)
_FENCE_END = lazy_pattern(r"\s*```")
_STRAY_BRACES = lazy_pattern(r"[}\s]*(?=</tool_call>)")
_AFTER_JSON = lazy_pattern(r"\s*(?:```|</function>)")
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")

Parsed = tuple[list[RawCall], int] | None


def calls_at(text: str, start: int) -> tuple[list[RawCall], int]:
    """The unbroken run of calls that begins at `start`, and where it ends."""
    calls: list[RawCall] = []
    end = start
    while True:
        position = _skip(_BETWEEN, text, end)
        for form, opening, read in _FORMATS:
            if (opened := opening.match(text, position)) and (parsed := read(text, opened)):
                found, end = parsed
                calls += [replace(call, form=form) for call in found]
                break
        else:
            return calls, position


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    skipped = pattern.match(text, position)
    return skipped.end() if skipped else position


def _json_calls(text: str, opened: re.Match[str]) -> Parsed:
    """Read a call written as {"name": …, "arguments": …}, or a list of them."""
    start, tagged = opened.end(), bool(opened[0].strip())
    closer = text.find("</tool_call>", start)
    end = lenient_json.value_end(text, start)
    written = text[start:end]
    if end is None and closer != -1:  # the closing tag shows that nothing was cut off, so a last brace was forgotten
        end, written = closer, text[start:closer].rstrip() + "}"
    try:
        value = lenient_json.parse(written)[0]
    except ValueError as error:
        name = re.search(rf"""["']name["']\s*:\s*["']({_NAME})""", written)
        if not tagged and not (name and re.search("|".join(_ARGUMENT_KEYS), written)):
            return None
        cut_off = isinstance(error, lenient_json.CutOffError) and closer == -1
        return [RawCall(name[1] if name else "", ["?"], cut_off=cut_off)], end or len(text)
    calls = [_described(item, tagged) for item in (value if isinstance(value, list) else [value])]
    if not calls or None in calls:
        return None
    assert end is not None
    end = _skip(_FENCE_END, text, end) if "```" in opened[0] else _skip(_STRAY_BRACES, text, end)
    return [call for call in calls if call], end


def _described(item: Any, tagged: bool) -> RawCall | None:
    if isinstance(item, dict) and isinstance(item.get("function"), dict):
        item = item["function"]
    if not isinstance(item, dict) or not isinstance(item.get("name"), str):
        return RawCall("", ["?"]) if tagged else None
    key = next((key for key in _ARGUMENT_KEYS if key in item), None)
    if not tagged and (key is None or "description" in item):  # some data with a name, or a tool's definition
        return None
    arguments = item[key] if key else {k: v for k, v in item.items() if k not in ("name", "id", "type")}
    return RawCall(item["name"], [arguments if isinstance(arguments, str) else json.dumps(arguments)])


def _name_then_json(text: str, opened: re.Match[str]) -> Parsed:
    end = lenient_json.value_end(text, opened.end())
    call = RawCall(opened["name"], [text[opened.end() : end]], cut_off=end is None)
    return [call], _skip(_AFTER_JSON, text, end or len(text))


def _tagged(parameter: str, closer: str) -> Callable[[str, re.Match[str]], Parsed]:
    """A reader for formats that put each argument in its own element. Values stay text; the schema types them."""
    next_parameter, closing = lazy_pattern(rf"\s*{parameter}", re.DOTALL), lazy_pattern(rf"\s*(?:{closer})")

    def read(text: str, opened: re.Match[str]) -> Parsed:
        arguments: Json = {}
        position = opened.end()
        while found := next_parameter.match(text, position):
            value, position = found["value"].removeprefix("\n").removesuffix("\n"), found.end()
            if "flags" in next_parameter.groupindex:  # DSML says which values are strings, and pads none
                value = found["value"]
                if "false" in found["flags"]:
                    with suppress(ValueError, RecursionError):
                        value = json.loads(value, parse_constant=str)
            arguments[found["key"].strip()] = value
        closed = closing.match(text, position)
        call = RawCall(opened["name"], [json.dumps(arguments)], cut_off=closed is None)
        return [call], closed.end() if closed else len(text)

    return read


def _unreadable(text: str, opened: re.Match[str]) -> Parsed:
    return [RawCall("", ["?"])], opened.end()


_JSON_FOLLOWS = r"\s*(?:```\w*\s*)?(?=\{|\[\s*\{)"
_FORMATS = [
    (form, lazy_pattern(opening, re.DOTALL), read)
    for form, opening, read in (
        ("Hermes", rf"<tool_call>{_JSON_FOLLOWS}", _json_calls),
        ("Llama", rf"<function=(?P<name>{_NAME})>\s*(?=\{{)", _name_then_json),
        (
            "Qwen",
            rf"""(?:<tool_call>\s*)?<function(?:=| name=)["']?(?P<name>{_NAME})["']?>""",
            _tagged(
                r"""<parameter(?:=| name=)["']?(?P<key>[^>"']+)["']?>(?P<value>.*?)"""
                # A forgotten closing tag is forgiven only where the value cannot be going on.
                r"(?:</parameter>|(?=\n<parameter=\w+>\n)|(?=</function>(?!.*</parameter>)))",
                "</function>|</tool_call>",
            ),
        ),
        (
            "GLM",
            rf"<tool_call>\s*(?P<name>{_NAME})\s*(?=<arg_key>|</tool_call>)",
            _tagged(r"<arg_key>(?P<key>.*?)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>", "</tool_call>"),
        ),
        (
            "DSML",
            rf'<{_DSML}invoke\s+name="(?P<name>{_NAME})"\s*>',
            _tagged(
                rf'<{_DSML}parameter\s+name="(?P<key>[^"]+)"(?P<flags>[^>]*)>(?P<value>.*?)</{_DSML}parameter\s*>',
                rf"</{_DSML}invoke\s*>",
            ),
        ),
        (
            "DeepSeek",
            rf"{_SPECIAL('call[▁_]begin')}\s*(?:function{_SPECIAL('sep')}|functions\.)?(?P<name>{_NAME})(?::\d+)?\s*"
            rf"(?:{_SPECIAL('(?:sep|call_argument_begin)')})?{_JSON_FOLLOWS}",
            _name_then_json,
        ),
        ("Mistral", rf"\[TOOL_CALLS\]{_JSON_FOLLOWS}", _json_calls),
        ("Mistral", rf"\[TOOL_CALLS\]\s*(?P<name>{_NAME})(?:\[CALL_ID\]\w+)?(?:\[ARGS\])?\s*(?=\{{)", _name_then_json),
        ("Hermes", rf"<tool_call>\s*(?P<name>{_NAME})\s*(?=\{{)", _name_then_json),
        ("JSON", r"(?=\{|\[\s*\{)", _json_calls),
        ("Hermes", r"<tool_call>(?:[^<]*</tool_call>|\n[^<]*\Z|\s*\Z)", _unreadable),
    )
]
