"""Anthropic's Messages API, with prompt caching."""

from collections.abc import Sequence

from longrein.core.errors import ModelError
from longrein.core.messages import Finish, Json, Message, Usage
from longrein.core.words import say
from longrein.machine.json_parts import count, items, part
from longrein.models.draft import Draft, RawCall
from longrein.models.faults import ServerError
from longrein.models.wires.common import CACHED, Outgoing, Wire, history, merged, present, wire_ids

DEFAULT_OUTPUT_TOKENS = 16_000  # the API has no default of its own

_THINKING = ("thinking", "redacted_thinking")
_FINISHES: dict[str, Finish] = {"max_tokens": "length", "pause_turn": "length", "refusal": "filtered"}


def headers(out: Outgoing) -> dict[str, str]:
    beta = "thinking-binding-controls-2026-08-01" if out.provider.binds_thinking else None
    return present(**{"anthropic-version": "2023-06-01", "x-api-key": out.key or None, "anthropic-beta": beta})


def body(out: Outgoing) -> Json:
    request, messages = out.request, history(out)
    ids = wire_ids(messages)
    turns: list[Json] = []
    for message in messages:
        role = "assistant" if message.role == "assistant" else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message, ids, out)
    # The last mark writes the cache. The one before finds the last request's, however many blocks came between.
    for turn in [turn for turn in turns if turn["role"] == "user"][-2:]:
        turn["content"][-1] |= CACHED
    tools: list[Json] = [
        {"name": t.name, "description": t.description, "input_schema": t.parameters} for t in request.tools
    ]
    if out.stream and out.provider.streams_tool_input:
        tools = [tool | {"eager_input_streaming": True} for tool in tools]
    # Compaction and a new day's date both change what earlier thinking was bound to.
    binding = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    wanted = part(out.thinking, "thinking")
    is_off = wanted.get("type") == "disabled"
    fields = present(
        model=out.model,
        system=[{"type": "text", "text": request.instructions} | CACHED],
        messages=turns,
        max_tokens=(request.max_output_tokens or DEFAULT_OUTPUT_TOKENS) + wanted.get("budget_tokens", 0),
        stream=out.stream,
        temperature=out.temperature if is_off or not wanted else None,
        tools=tools or None,
        tool_choice={"type": "none"} if tools and not request.may_call else None,
        thinking=binding if out.provider.binds_thinking and not is_off else None,
    )
    return merged(fields, out.thinking)


def _blocks(message: Message, ids: dict[str, str], out: Outgoing) -> list[Json]:
    blocks: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": each.media_type, "data": out.base64_of(each)}}
        for each in message.pictures
    ]
    if message.text.strip():
        blocks.append({"type": "text", "text": message.text})
    if message.role == "tool":
        call_id, content = ids[message.calls[0].id], blocks if message.pictures else message.text
        return [{"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": not message.ok}]
    blocks += [{"type": "tool_use", "id": ids[c.id], "name": c.name, "input": c.arguments} for c in message.calls]
    for position, thinking in message.echo.get("thinking", ()):
        blocks.insert(min(position, len(blocks) - 1), thinking)
    return blocks


class MessagesReader:
    def __init__(self, draft: Draft, offered: Sequence[str]) -> None:
        self._draft = draft
        self._blocks: dict[object, Json | RawCall] = {}
        self._counts: Json = {}

    def feed(self, payload: Json) -> None:
        kind = payload.get("type")
        if kind == "error" or payload.get("error"):
            raise ServerError(payload)
        if kind == "message":
            for index, block in enumerate(items(payload.get("content"))):
                self._start(index, block)
            self._summary(payload, payload)
        elif kind == "message_start":
            self._summary({}, part(payload, "message"))
        elif kind == "content_block_start":
            self._start(payload.get("index"), part(payload, "content_block"))
        elif kind == "content_block_delta":
            self._extend(self._blocks.get(payload.get("index"), {}), part(payload, "delta"))
        elif kind == "message_delta":
            self._summary(part(payload, "delta"), payload)
        elif kind == "message_stop":
            self._draft.closed = True

    def _start(self, index: object, block: Json) -> None:
        draft = self._draft
        if block.get("type") == "tool_use":
            call = RawCall(str(block.get("name") or ""), echo={"id": str(block.get("id") or "")})
            draft.calls.append(call)
            draft.add_arguments(call, block.get("input") or None)
            self._blocks[index] = call
            return
        if block.get("type") in _THINKING:
            draft.echo.setdefault("thinking", []).append([len(self._blocks), block])
            draft.add_reasoning(block.get("thinking"))
        draft.add_text(block.get("text"))
        self._blocks[index] = block

    def _extend(self, block: Json | RawCall, delta: Json) -> None:
        if isinstance(block, RawCall):
            self._draft.add_arguments(block, delta.get("partial_json"))
            return
        self._draft.add_text(delta.get("text"))
        self._draft.add_reasoning(delta.get("thinking"))
        for field in {"thinking", "signature"} & delta.keys():
            block[field] = (block.get(field) or "") + (delta[field] or "")

    def _summary(self, ending: Json, holder: Json) -> None:
        counts = self._counts = self._counts | {name: n for name, n in part(holder, "usage").items() if n}
        read, written = count(counts, "cache_read_input_tokens"), count(counts, "cache_creation_input_tokens")
        if counts:
            fresh = count(counts, "input_tokens")
            self._draft.usage = Usage(fresh + read + written, count(counts, "output_tokens"), read, written)
        if reason := ending.get("stop_reason"):
            if reason == "model_context_window_exceeded":
                raise ModelError(say("reply-past-window"), "overflow")
            if reason == "schema_enforcement_failed":
                raise ModelError(say("reply-broken-off", reason), "passing")
            self._draft.finish = _FINISHES.get(reason, "stop")


WIRE = Wire("/messages", headers, body, MessagesReader)
