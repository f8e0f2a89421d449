"""OpenAI's Chat Completions, as it and a dozen imitators speak it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from longrein.core.errors import ModelError
from longrein.core.messages import Finish, Json, Message, ToolCall, ToolSpec, Usage
from longrein.core.words import say
from longrein.machine.json_parts import count, items, part
from longrein.machine.lenient_json import value_end
from longrein.models.draft import Draft, RawCall
from longrein.models.faults import ServerError
from longrein.models.providers import Provider
from longrein.models.tool_dialects import wire_name, wire_schema
from longrein.models.wires.common import CACHED, Outgoing, Wire, bearer, history, wire_ids

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "max_tokens": "length",
    "content_filter": "filtered",
    "sensitive": "filtered",
}
_BESIDE_A_DELTA = frozenset(("error", "usage", "x_groq", "prompt_progress", "text"))
_REASONING = frozenset(("reasoning_content", "reasoning", "reasoning_details"))
_BROKEN_OFF = ("error", "network_error", "insufficient_system_resource", "aborted", "abort")


def body(out: Outgoing) -> Json:
    request, provider, messages = out.request, out.provider, history(out)
    ids = wire_ids(messages)
    written: list[Json] = [{"role": "system", "content": request.instructions}]
    if any(message.pictures for message in messages):
        messages = list(_with_pictures_after_results(messages))
    written += [_message(message, ids, out) for message in messages]
    fields: Json = {"model": out.model, "messages": written, "stream": out.stream} | out.thinking
    if out.stream:
        fields |= provider.with_stream
    if provider.caching == "request":
        fields |= CACHED
    elif provider.caching == "parts":
        for message in (written[0], written[-1]):
            if isinstance(message["content"], str):
                message["content"] = [{"type": "text", "text": message["content"]} | CACHED]
    if out.stream and provider.takes_stream_options:
        fields["stream_options"] = {"include_usage": True}
    if out.temperature is not None:
        fields["temperature"] = out.temperature
    if request.max_output_tokens:
        fields[provider.token_field] = request.max_output_tokens
    if request.may_call or (request.tools and provider.obeys_tool_choice):  # kept where it can be, for the cache
        fields["tools"] = [_tool(spec, provider) for spec in request.tools]
        fields |= provider.with_tools | (provider.with_streamed_tools if out.stream else {})
        if not request.may_call:
            fields["tool_choice"] = "none"
    if "tools" in fields or not request.schema:  # llama.cpp refuses the two together
        return fields
    if schema := out.schema:
        schema = schema if provider.self_hosted else wire_schema(schema, provider)
        fields["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    elif provider.takes_json_mode and request.schema.get("type") == "object" and "JSON" in messages[-1].text:
        fields["response_format"] = {"type": "json_object"}  # which is refused unless the prompt has that word
    return fields


def _tool(spec: ToolSpec, provider: Provider) -> Json:
    name, parameters = wire_name(spec.name, provider), wire_schema(spec.parameters, provider)
    return {"type": "function", "function": {"name": name, "description": spec.description, "parameters": parameters}}


def _with_pictures_after_results(messages: list[Message]) -> Iterator[Message]:
    """The messages with pictures after all of a step's results, which can hold only text and must stand together."""
    for is_result, alike in groupby(messages, lambda message: message.role == "tool"):
        group = list(alike)
        yield from group
        if is_result and (pictures := tuple(each for message in group for each in message.pictures)):
            yield Message("user", "[The pictures of the results above.]", pictures=pictures)


def _message(message: Message, ids: dict[str, str], out: Outgoing) -> Json:
    provider = out.provider
    if message.role == "tool":
        return {"role": "tool", "content": message.text, "tool_call_id": ids[message.calls[0].id]}
    written: Json = {"role": message.role, "content": message.text}
    if message.pictures:
        pictures = [{"type": "image_url", "image_url": {"url": out.url_of(each)}} for each in message.pictures]
        written["content"] = [*pictures, {"type": "text", "text": message.text}]
    if message.role == "assistant" and provider.takes_reasoning:
        if "details" in message.echo:
            written["reasoning_details"] = message.echo["details"]
        elif "field" in message.echo:
            written[message.echo["field"]] = message.reasoning
        if provider.needs_reasoning and not written.get("reasoning_content"):
            written["reasoning_content"] = provider.no_reasoning
    if message.calls:
        calls = written["tool_calls"] = [_call(call, ids[call.id], provider) for call in message.calls]
        if provider.unsigned_call and not any("extra_content" in call for call in calls):
            written["tool_calls"] = [call | provider.unsigned_call for call in calls]
    return written


def _call(call: ToolCall, wire_id: str, provider: Provider) -> Json:
    function = {"name": wire_name(call.name, provider), "arguments": call.arguments_json}
    written = {"id": wire_id, "type": "function", "function": function}
    return written | {"extra_content": call.echo["extra_content"]} if "extra_content" in call.echo else written


class ChatReader:
    def __init__(self, draft: Draft, offered: Sequence[str]) -> None:
        self._draft = draft
        self._offered = offered
        self._by_index: dict[Any, RawCall] = {}

    def feed(self, payload: Json) -> None:
        draft, choice = self._draft, next(iter(items(payload.get("choices"))), {})
        delta, draft.is_reading = choice.get("delta"), False
        if isinstance(delta, dict) and _BESIDE_A_DELTA.isdisjoint(payload) and _BESIDE_A_DELTA.isdisjoint(choice):
            self._content(delta, whole=False)  # as nearly every piece is
        else:
            self._more_than_a_delta(payload, choice)
        if reason := str(choice.get("finish_reason") or "").lower().replace("null", ""):
            if reason in _BROKEN_OFF:
                raise ModelError(say("reply-broken-off", reason), "passing")
            if reason == "model_context_window_exceeded":
                raise ModelError(say("reply-past-window"), "overflow")
            draft.finish = "length" if draft.finish == "length" else _FINISHES.get(reason, "stop")

    def _more_than_a_delta(self, payload: Json, choice: Json) -> None:
        draft = self._draft
        failed = payload.get("error") or choice.get("error") or payload.get("object") == "error"
        if failed or ("choices" not in payload and payload.get("code") and payload.keys() & {"message", "msg"}):
            raise ServerError(choice if choice.get("error") else payload)
        if usage := part(payload, "usage") or part(choice, "usage") or part(payload, "x_groq", "usage"):
            self._usage(usage, part(payload, "timings"))
        if progress := part(payload, "prompt_progress"):
            cached, draft.is_reading = count(progress, "cache"), True
            share = (count(progress, "processed") - cached) / max(1, count(progress, "total") - cached)
            draft.emit("wait", f"reading {share:.0%}")
        if part(choice, "message") and "delta" not in choice and not draft.progress:
            self._content(choice["message"], whole=True)
            draft.finish = "stop"
        else:
            self._content(part(choice, "delta") or {"content": choice.get("text")}, whole=False)

    def _usage(self, usage: Json, timings: Json) -> None:
        details = part(usage, "prompt_tokens_details")
        cached = count(details, "cached_tokens")
        cached = cached or count(usage, "prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens")
        read, written = (
            count(usage, "prompt_tokens", "input_tokens"),
            count(usage, "completion_tokens", "output_tokens"),
        )
        counted = Usage(
            input_tokens=read,
            output_tokens=max(written, count(usage, "total_tokens") - read) if read else written,  # with any thinking
            cached_tokens=cached or count(timings, "cache_n"),
            cache_write_tokens=count(details, "cache_write_tokens"),
        )
        if counted.total_tokens:
            self._draft.usage = counted
        if type(usage.get("cost")) in (int, float):
            self._draft.cost = float(usage["cost"])

    def _content(self, delta: Json, whole: bool) -> None:
        draft = self._draft
        if not _REASONING.isdisjoint(delta):
            self._reasoning(delta)
        if content := delta.get("content") or delta.get("refusal"):
            for piece in [{"text": content}, *items(content)]:
                draft.add_text(piece.get("text"))
        legacy = [{"function": delta["function_call"]}] if part(delta, "function_call") else []
        for position, fragment in enumerate(items(delta.get("tool_calls")) or legacy):
            self._call_fragment(fragment | {"index": position} if whole else fragment)

    def _reasoning(self, delta: Json) -> None:
        draft = self._draft
        if fields := [name for name in ("reasoning_content", "reasoning") if isinstance(delta.get(name), str)]:
            draft.echo.setdefault("field", fields[0])
            draft.add_reasoning(delta[fields[0]] or delta[fields[-1]])
        for detail in items(delta.get("reasoning_details")):
            _add_detail(draft.echo.setdefault("details", []), detail)
            draft.progress += 1

    def _call_fragment(self, fragment: Json) -> None:
        function = part(fragment, "function")
        name, their_id = str(function.get("name") or ""), str(fragment.get("id") or "")
        index = fragment.get("index") if isinstance(fragment.get("index"), int | str) else None
        arguments = function.get("arguments")
        call = self._continued(index, their_id, name, bool(arguments))
        if call is None:
            if not (name or arguments or their_id):
                return
            call = RawCall()
            self._draft.calls.append(call)
        self._by_index[index] = call
        if name != call.name:
            call.name = name if name.startswith(call.name) else call.name + name
        if their_id:
            call.echo.setdefault("id", their_id)
        if part(fragment, "extra_content"):
            call.echo["extra_content"] = fragment["extra_content"]
        self._draft.add_arguments(call, arguments)

    def _continued(self, index: Any, their_id: str, name: str, has_arguments: bool) -> RawCall | None:
        """The call that a fragment belongs to, or None if it starts one. Neither index nor id can be trusted alone."""
        calls, call = self._draft.calls, self._by_index.get(index)
        same_id = [each for each in calls if their_id and each.echo.get("id") == their_id]
        if not name:
            if len(same_id) == 1 and (call or index is None):
                return same_id[0]
            if call or not calls:
                return call
            return calls[-1] if index is None or (has_arguments and value_end(calls[-1].arguments) is None) else None
        if call is None or not call.name:
            return call
        new_id = bool(their_id) and their_id != call.echo.get("id")
        if name != call.name:
            is_part_of_name = not call.fragments and not new_id and call.name not in self._offered
            return call if is_part_of_name else None
        if not new_id:
            return call
        if not call.fragments:
            return call if has_arguments and index is not None else None
        midway = "}" not in call.fragments[-1] or value_end(call.arguments) is None
        return call if midway else None


def _add_detail(details: list[Json], piece: Json) -> None:
    """Add a streamed piece of reasoning. Pieces of one block are joined, since its signature covers the whole."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if field and not last.get("signature") and all(last.get(key) == piece.get(key) for key in ("type", "index")):
        joined = (last.get(field) or "") + (piece.get(field) or "")
        last |= {key: value for key, value in piece.items() if value} | {field: joined}
    else:
        details.append(dict(piece))


WIRE = Wire("/chat/completions", bearer, body, ChatReader)
