"""OpenAI's Responses API, used without server-side state: the log is the only record of a conversation."""

from collections.abc import Sequence

from longrein.core.messages import Json, Message, Usage
from longrein.machine.json_parts import count, items, part
from longrein.models.draft import Draft, RawCall
from longrein.models.faults import ServerError
from longrein.models.wires.common import Outgoing, Wire, bearer, history, present, wire_ids

_FEWEST_OUTPUT_TOKENS = 16


def body(out: Outgoing) -> Json:
    request, messages = out.request, history(out)
    ids = wire_ids(messages)
    tools = [
        {"type": "function", "name": t.name, "description": t.description, "parameters": t.parameters, "strict": False}
        for t in request.tools
    ]
    effort, schema = out.thinking.get("reasoning_effort"), out.schema
    return present(
        model=out.model,
        instructions=request.instructions,
        input=[item for message in messages for item in _items(message, ids, out)],
        stream=out.stream,
        store=False,
        include=["reasoning.encrypted_content"],
        temperature=out.temperature,
        max_output_tokens=request.max_output_tokens and max(request.max_output_tokens, _FEWEST_OUTPUT_TOKENS),
        tools=tools or None,
        tool_choice="none" if tools and not request.may_call else None,
        reasoning={"effort": effort} if effort else None,
        text={"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": False}}
        if schema
        else None,
    )


def _items(message: Message, ids: dict[str, str], out: Outgoing) -> list[Json]:
    pictures = [{"type": "input_image", "image_url": out.url_of(each), "detail": "auto"} for each in message.pictures]
    content = [*pictures, {"type": "input_text", "text": message.text}] if pictures else message.text
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": ids[message.calls[0].id], "output": content}]
    written: list[Json] = list(message.echo.get("reasoning", ()))
    if message.text:
        phase = present(phase=message.echo.get("phase"))
        written.append({"type": "message", "role": message.role, "content": content} | phase)
    return written + [
        {"type": "function_call", "call_id": ids[call.id], "name": call.name, "arguments": call.arguments_json}
        for call in message.calls
    ]


class ResponsesReader:
    """Reads a reply into a draft. Deltas are only shown; what counts is each finished item, which has all its text."""

    def __init__(self, draft: Draft, offered: Sequence[str]) -> None:
        self._draft = draft
        self._finished: list[Json] = []

    def feed(self, payload: Json) -> None:
        kind, draft = str(payload.get("type") or ""), self._draft
        response = part(payload, "response") if kind else payload
        if kind in ("error", "response.failed") or payload.get("error") or response.get("error"):
            raise ServerError(response.get("error") or payload)
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            draft.add_text(payload.get("delta"))
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            draft.add_reasoning(payload.get("delta"))
        elif kind == "response.function_call_arguments.delta":
            draft.progress += 1
        elif kind == "response.output_item.done":
            self._finished.append(part(payload, "item"))
        elif kind in ("response.completed", "response.incomplete") or (not kind and "output" in payload):
            self._complete(response)

    def _complete(self, response: Json) -> None:
        draft, streamed = self._draft, bool(self._draft.text)
        for item in items(response.get("output")) or self._finished:
            if item.get("type") == "function_call":
                call = RawCall(str(item.get("name") or ""), echo={"id": str(item.get("call_id") or "")})
                draft.add_arguments(call, item.get("arguments"))
                draft.calls.append(call)
            elif item.get("type") == "reasoning" and item.get("encrypted_content"):
                kept = {key: item[key] for key in ("type", "id", "summary", "encrypted_content") if key in item}
                draft.echo.setdefault("reasoning", []).append(kept)
            elif item.get("type") == "message":
                draft.echo |= present(phase=item.get("phase"))
                for content in () if streamed else items(item.get("content")):
                    draft.add_text(content.get("text") or content.get("refusal"))
        if usage := part(response, "usage"):
            details = part(usage, "input_tokens_details")
            cached, written = count(details, "cached_tokens"), count(details, "cache_write_tokens")
            draft.usage = Usage(count(usage, "input_tokens"), count(usage, "output_tokens"), cached, written)
        reason = part(response, "incomplete_details").get("reason") or response.get("status") == "incomplete"
        draft.finish = "filtered" if reason == "content_filter" else "length" if reason else "stop"
        draft.closed = True


WIRE = Wire("/responses", bearer, body, ResponsesReader)
