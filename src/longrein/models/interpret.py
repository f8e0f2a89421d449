"""Turns a draft into a reply. It sees only the whole text, so how a stream was chunked cannot change its meaning."""

import itertools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from longrein.core.messages import Json, Message, Reply, ToolCall, Usage
from longrein.core.protocols import Request
from longrein.machine import lenient_json
from longrein.machine.text import well_formed
from longrein.models.call_formats import OPENER, calls_at
from longrein.models.draft import Draft, RawCall
from longrein.models.text_calls import calls_within, split_calls

THINK_OPEN = re.compile(r"\s*<think(?:ing)?>")
THINK_CLOSE = re.compile(r"</think(?:ing)?>")
# A template that opens the tag in the prompt leaves only this in the reply. Within a sentence it is being talked about.
_LONE_CLOSE = re.compile(r"(?m)(?:^|(?<=[.。!！?？…]))</think>|</think>[ \t]*\n")

CUT_OFF = "its arguments were cut off before their end. Send the call again, in smaller pieces if it is long."
UNREADABLE = 'it could not be read. Write it as {"name": "tool_name", "arguments": {"parameter": "value"}}.'


def interpret(draft: Draft, request: Request) -> Reply:
    thought, text = split_thinking(well_formed("".join(draft.text)))
    reasoning = well_formed("".join(draft.reasoning)) + thought
    offered = [spec.name for spec in request.tools]
    raw = draft.calls
    if offered:
        prose, written = split_calls(text, offered)
        if not raw and not text.strip() and draft.finish != "length":
            written = _closing_calls(reasoning, offered)
        if raw or not _copied_from_a_result(written, request):
            text, raw = prose, raw or written
    if raw and draft.finish in ("length", "filtered") and not (raw[-1].form and _is_whole(raw[-1].arguments)):
        raw[-1].cut_off = True
    calls = tuple(call for each in raw for call in _calls(each, offered))
    if draft.finish != "length" or calls or text.isspace():  # a cut reply and its continuation join as they are
        text = text.rstrip()
    written_tokens = Message("assistant", text, calls, reasoning=reasoning).tokens
    usage = draft.usage or Usage(request.estimate(), written_tokens, estimated=True)
    echo = lenient_json.cleaned(draft.echo)
    return Reply(text, calls, reasoning=reasoning, finish=draft.finish or "stop", usage=usage, echo=echo)


def split_thinking(text: str) -> tuple[str, str]:
    """The reasoning, and the rest."""
    if opened := THINK_OPEN.match(text):
        thought, *rest = THINK_CLOSE.split(text[opened.end() :], maxsplit=1)
        return thought.strip(), "".join(rest).lstrip()
    if closed := _LONE_CLOSE.search(text):
        before = text[: closed.start()]
        opener = OPENER.search(before)
        in_a_call = opener and calls_at(text, opener.start())[1] > closed.start()
        if "<think>" not in before and before.count("```") % 2 == 0 and not in_a_call:
            return before.strip(), text[closed.end() :].lstrip()
    return "", text


def _closing_calls(reasoning: str, offered: list[str]) -> list[RawCall]:
    """The calls at the end of the reasoning, where a model that forgets to stop thinking leaves them."""
    prose, calls = split_calls(reasoning.strip(), offered)
    return calls if reasoning.strip().startswith(prose) else []


def _copied_from_a_result(written: list[RawCall], request: Request) -> bool:
    """Whether a call is also in a tool's result. A model that is asked what a file says repeats it, calls and all."""
    for call in written:
        results = (m.text for m in request.messages if m.role == "tool" and call.name and call.name in m.text)
        planted = (each for result in results for text in _texts_in(result) for each in calls_within(text, call.name))
        if _meaning(call) in map(_meaning, planted):
            return True
    return False


def _texts_in(result: str) -> Iterator[str]:
    """The result, and each JSON string in it as it reads once unescaped. The result may have been cut."""
    yield result
    for quoted in re.findall(r'"(?:[^"\\]|\\.)*+"', result) if result.startswith(("{", "[")) else ():
        with suppress(ValueError):
            yield json.loads(quoted)


def _meaning(call: RawCall) -> tuple[str, Any]:
    with suppress(ValueError):
        return call.name, {key: str(value) for key, value in _arguments(call.arguments)[0].items()}
    return call.name, call.arguments


def _is_whole(arguments: str) -> bool:
    return lenient_json.value_end(arguments) is not None


def _calls(raw: RawCall, offered: list[str]) -> Iterator[ToolCall]:
    name = _offered_name(raw.name, offered)
    for number, written in enumerate(_objects(raw)):
        arguments, fault, mended = dict[str, Any](), "", False
        try:
            arguments, mended = _arguments(written)
        except lenient_json.CutOffError:
            fault = CUT_OFF
        except ValueError as error:
            fault = UNREADABLE if raw.form else f"its arguments are not one valid JSON object ({error}). Send it again."
        if raw.cut_off:
            arguments, fault = {}, CUT_OFF
        repairs = [f"read from text ({raw.form})"] if raw.form else []
        if mended:
            repairs.append("JSON mended")
        if name != raw.name:
            repairs.append("renamed")
        echo = lenient_json.cleaned(raw.echo) if number == 0 else {}
        yield ToolCall(name, arguments, fault=fault, repair=", ".join(repairs), echo=echo)


def _objects(raw: RawCall) -> list[str]:
    """Each call's arguments, usually one. Servers also glue calls together, send `{}` first, or repeat themselves."""
    fragments, text = raw.fragments, raw.arguments.strip()
    if not _is_whole(text) and len(fragments) > 2 and all(b.startswith(a) for a, b in itertools.pairwise(fragments)):
        return [fragments[-1]]
    pieces = []
    while text.startswith("{") and (end := lenient_json.value_end(text)) and text[end:].lstrip().startswith("{"):
        pieces.append(text[:end])
        text = text[end:].lstrip()
    return list(dict.fromkeys(piece for piece in (*pieces, text) if piece != "{}")) or ["{}"]


def _arguments(written: str) -> tuple[Json, bool]:
    if written.strip() in ("", "null"):
        return {}, False
    value, mended = lenient_json.parse(written)
    if isinstance(value, str) and value.lstrip().startswith("{"):  # encoded twice
        value, mended = lenient_json.parse(value)[0], True
    if not isinstance(value, dict):
        raise ValueError("they must be an object of names and values")
    return value, mended


def _offered_name(name: str, offered: list[str]) -> str:
    """The offered tool that `name` spells in another way; or else a name that providers accept in history."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text).lower()

    bare = re.sub(r"^(functions?|tools?|default_api)[.:]|:\d+$|<\|.*", "", name.strip())
    fits = [name] if name in offered else [each for each in offered if letters(each) == letters(bare)]
    return fits[0] if len(fits) == 1 else re.sub(r"[^A-Za-z0-9_-]", "_", bare)[:64] or "unnamed"
