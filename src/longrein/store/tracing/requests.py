"""What a model was sent at one step, rebuilt from the log. It is the request before it takes a provider's form."""

from msgspec import Struct

from longrein.core import events as ev
from longrein.core.conversation import Conversation
from longrein.core.errors import NotFoundError
from longrein.core.messages import Message, ToolSpec
from longrein.store.log import SqlStore


class SentRequest(Struct):
    model: str
    purpose: str
    instructions: str
    tools: tuple[ToolSpec, ...]
    messages: list[Message]
    force: str
    max_output_tokens: int | None


def request_at(store: SqlStore, run_id: str, seq: int) -> SentRequest:
    conversation, log = Conversation(), store.read(store.session_of(run_id), limit=max(1, min(seq, 2**62)))
    for event in log:
        conversation.apply(event)
    if not isinstance(asked := log[-1], ev.ModelRequested) or (asked.seq, asked.run_id) != (seq, run_id):
        raise NotFoundError(f"Event {seq} of run {run_id} is no request to a model.")
    instructions, tools, messages = conversation.as_sent(asked.changes)
    return SentRequest(
        model=asked.model,
        purpose=asked.purpose,
        instructions=instructions,
        tools=tools,
        messages=messages,
        force=asked.force,
        max_output_tokens=asked.max_output_tokens,
    )
