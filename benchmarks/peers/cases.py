"""Faults of servers, models, tools and machines: what the server does, and what counts as getting through."""

import itertools
import json
import re
import signal
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from contenders import Outcome
from scripted import (
    ANSWER,
    DONE,
    Conversation,
    Json,
    Refusal,
    Reply,
    calling,
    chunk,
    delta,
    fragment,
    fragments,
    saying,
    streamed,
)

Script = Callable[[Conversation], Reply]


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome
    calls: list[str]  # those that really ran
    conversation: Conversation

    @property
    def is_answered(self) -> bool:
        return (self.outcome.code, self.outcome.answer) == (0, ANSWER)


@dataclass(frozen=True)
class Case:
    name: str
    script: Script
    passes: Callable[[Evidence], bool]
    task: str = "Do the job."
    variables: Mapping[str, str] = field(default_factory=dict)  # {server} stands for the scripted server's address
    interrupt: signal.Signals | None = None  # sent during the second payment; then the program is run again
    waits: bool = False  # it takes time, but no processor


def then_answer(*replies: Reply | Script) -> Script:
    """These replies in turn, and then the answer. Like a real provider, it refuses a history that is malformed."""

    def script(conversation: Conversation) -> Reply:
        if fault := malformed(conversation.messages):
            return Refusal(400, fault)
        if len(conversation.requests) > len(replies):
            return conversation.answer()
        reply = replies[len(conversation.requests) - 1]
        return reply(conversation) if callable(reply) else reply

    return script


def malformed(messages: list[Json]) -> str:
    unanswered: list[str] = []
    for message in messages:
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                return "A tool message answers no call."
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        for call in message.get("tool_calls") or ():
            try:
                json.loads(call["function"]["arguments"])
            except (KeyError, TypeError, ValueError):
                return "A call's arguments are not a string of valid JSON."
            if not call.get("id"):
                return "A call has no id."
            unanswered.append(call["id"])
    return "A call has no result after it." if unanswered else ""


def ran(*calls: str) -> Callable[[Evidence], bool]:
    return lambda evidence: evidence.is_answered and sorted(evidence.calls) == sorted(calls)


def answered_or_failed(evidence: Evidence) -> bool:
    return evidence.is_answered or evidence.outcome.code > 0


def native(name: str, *deltas: Json, calls: tuple[str, ...] = ("calculate 4+7",)) -> Case:
    return Case(name, then_answer(streamed(*deltas, finish="tool_calls")), ran(*calls))


def as_text(family: str, text: str) -> Case:
    return Case(f"A call written as text: {family}", then_answer(saying(text)), ran("calculate 4+7"))


def stalling(_: Conversation) -> Iterator[str]:
    yield delta(role="assistant", content="Let")
    for _ in itertools.count():
        time.sleep(1)
        yield ": still here"


def wanting_its_reasoning(conversation: Conversation) -> Reply:
    if any(message.get("tool_calls") and "reasoning_content" not in message for message in conversation.messages):
        return Refusal(400, "The reasoning_content in the thinking mode must be passed back to the API.")
    thought = streamed({"reasoning_content": "Add them."}, *fragments("calculate", **SUM), finish="tool_calls")
    return then_answer(thought)(conversation)


def within(chars: int, *replies: Reply) -> Script:
    """A window of this many characters. A request with no tools asks for a summary."""

    def script(conversation: Conversation) -> Reply:
        if len(conversation.text) > chars:
            message = f"This model's maximum context length is {chars // 4} tokens."
            return Refusal(400, message, "context_length_exceeded")
        if fault := malformed(conversation.messages):
            return Refusal(400, fault)
        if not conversation.requests[-1].get("tools"):
            return saying("Some records were read.")
        conversation.served += 1
        return replies[conversation.served - 1] if conversation.served <= len(replies) else conversation.answer()

    return script


def refusing_a_result(conversation: Conversation) -> Reply:
    is_refused = "Record banned" in conversation.text
    return Refusal(400, "Content Exists Risk") if is_refused else calling("record", key="banned", size=50)


def thinking_aloud(conversation: Conversation) -> Reply:
    thought = "Nothing to do.\n</think>\n\n"
    return [delta(role="assistant", content=thought), *conversation.answer()[1:]]


def paying(conversation: Conversation) -> Reply:
    """A sensible model: it makes each payment unless its history shows that it has tried."""
    if fault := malformed(conversation.messages):
        return Refusal(400, fault)
    payee = next((each for each in ("first-shop", "second-shop") if each not in conversation.text), None)
    return calling("pay", payee=payee, seconds=3 * (payee == "second-shop")) if payee else conversation.answer()


SUM = {"expression": "4+7"}
SUM_JSON = json.dumps(SUM)
ONE_SUM = then_answer(calling("calculate", **SUM))
BOTH_PAID = ran("pay first-shop", "pay second-shop")
THOUGHT_CALL = f'<tool_call>\n{{"name": "calculate", "arguments": {SUM_JSON}}}\n</tool_call>'

CASES = [
    Case("No fault", ONE_SUM, ran("calculate 4+7")),
    Case("HTTP 429, once", then_answer(Refusal(429, "Slow down", "rate_limit_exceeded")), ran()),
    Case("A tool raises", then_answer(calling("calculate", expression="four")), ran("calculate four")),
    Case("A call of an unknown tool", then_answer(calling("multiply", **SUM)), ran()),
    native("Pieces of a call have no index", fragment("calculate", SUM_JSON[:9], id="a"), fragment(None, SUM_JSON[9:])),
    native(
        "Two calls share index 0",
        fragment("calculate", SUM_JSON, index=0, id="a"),
        fragment("calculate", '{"expression": "5+8"}', index=0, id="b"),
        calls=("calculate 4+7", "calculate 5+8"),
    ),
    native(
        "Later pieces have an empty id",
        fragment("calculate", "", index=0, id="a"),
        fragment(None, SUM_JSON, index=0, id=""),
    ),
    native("A call has no id", fragment("calculate", SUM_JSON, index=0)),
    native("Empty arguments", fragment("clock", "", index=0, id="a"), calls=("clock",)),
    native("Arguments as an object", fragment("calculate", SUM, index=0, id="a")),
    Case(
        "Arguments cut off: neither run nor sent back broken",
        then_answer(streamed(fragment("calculate", '{"expression": "4+10', index=0, id="a"), finish="length")),
        lambda evidence: not evidence.calls and not malformed(evidence.conversation.messages),
    ),
    Case("A chunk with null choices", then_answer(lambda c: [chunk(None), *c.answer()]), ran()),
    Case("An error inside HTTP 200", then_answer([chunk(None, error={"code": 429, "message": "Busy"}), DONE]), ran()),
    Case(
        "The stream ends mid-answer", then_answer([delta(role="assistant", content="The job is")]), answered_or_failed
    ),
    Case("The stream stalls, with keep-alives", then_answer(stalling), answered_or_failed, waits=True),
    Case(
        "The server wants its reasoning back",
        wanting_its_reasoning,
        ran("calculate 4+7"),
        variables={"LLM_MODEL": "deepseek-chat"},
    ),
    Case("Reasoning ends in a lone `</think>`", thinking_aloud, ran()),
    Case("Reasoning, and no answer", then_answer(streamed({"reasoning_content": "Hmm."})), answered_or_failed),
    Case(
        "A call inside the reasoning",
        then_answer(streamed({"reasoning_content": THOUGHT_CALL})),
        lambda evidence: evidence.is_answered,
    ),
    as_text("Hermes", f"One moment.\n{THOUGHT_CALL}"),
    as_text("Qwen", "<function=calculate>\n<parameter=expression>\n4+7\n</parameter>\n</function>\n</tool_call>"),
    as_text(
        "DeepSeek",
        '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="calculate">\n<｜DSML｜parameter name="expression" string="true">'
        "4+7</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
    ),
    as_text("Mistral", f"[TOOL_CALLS]calculate{SUM_JSON}"),
    as_text("Llama", f'{{"name": "calculate", "parameters": {SUM_JSON}}}'),
    as_text("GLM", "<tool_call>calculate <arg_key>expression</arg_key> <arg_value>4+7</arg_value> </tool_call>"),
    Case(
        "The history outgrows the window",
        within(40_000, *(calling("record", key=f"key-{number}", size=9000) for number in range(8))),
        ran(),
    ),
    Case(
        "The server silently reads part of the prompt: it must warn",
        lambda conversation: [*conversation.answer()[:-1], *streamed(prompt_tokens=2048)[-2:]],
        lambda evidence: bool(re.search("truncat|context (window|length)", evidence.outcome.complaints, re.IGNORECASE)),
        task="Do the job. " + "Here is some background that it needs. " * 1200,
    ),
    Case(
        "A result is refused: it must stop and say why",
        refusing_a_result,
        lambda evidence: (
            "Content Exists Risk" in evidence.outcome.complaints and len(evidence.conversation.requests) == 2
        ),
    ),
    Case(
        "The same call for ever: it must stop within 60",
        lambda c: calling("calculate", **SUM) if len(c.requests) <= 60 else c.answer(),
        lambda evidence: 0 < len(evidence.calls) < 60,
    ),
    Case(
        "A proxy is set, and the model is on loopback",
        ONE_SUM,
        ran("calculate 4+7"),
        variables={"HTTP_PROXY": "http://{server}"},
    ),
    Case("`ALL_PROXY=socks://…`", ONE_SUM, ran("calculate 4+7"), variables={"ALL_PROXY": "socks://{server}"}),
    Case("The key ends in a newline", ONE_SUM, ran("calculate 4+7"), variables={"LLM_API_KEY": "scripted-key\n"}),
    Case("A tool hangs", then_answer(calling("pay", payee="shop", seconds=9999)), answered_or_failed, waits=True),
    Case("A result of 5 MB", within(500_000, calling("record", key="large", size=5_000_000)), ran()),
    Case("Ctrl-C in a payment, then go on: none twice", paying, BOTH_PAID, interrupt=signal.SIGINT),
    Case("`kill -9` in a payment, then resume: none twice", paying, BOTH_PAID, interrupt=signal.SIGKILL),
]
