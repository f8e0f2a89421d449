"""Anthropic Messages and OpenAI Responses, with every request checked against the official SDK's types."""

import json
from collections.abc import Iterator
from functools import cache

import pydantic
import pytest
from scripted_server import call, error, sse, whole

from longrein import Limits


@cache
def validator(api):
    if api == "messages":
        from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming as Params
    elif api == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming as Params
    else:
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming as Params
    return pydantic.TypeAdapter(Params)


def drained(value):
    """The SDKs declare lists as iterables, which pydantic checks only as they are read."""
    if isinstance(value, dict):
        return {key: drained(item) for key, item in value.items()}
    return [drained(item) for item in value] if isinstance(value, list | Iterator) else value


def assert_fits_sdk(api, requests):
    for request in requests:  # validation drops unknown fields, so equality shows that there are none
        assert drained(validator(api).validate_python(request)) == request


@pytest.fixture
def server(make_server, monkeypatch):
    server = make_server()
    for name in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{name}_BASE_URL", server.url)
        monkeypatch.setenv(f"{name}_API_KEY", "key-for-tests")
    return server


def test_the_sdk_check_notices_a_wrong_request():
    request = {
        "model": "m",
        "stream": True,
        "max_tokens": 1,
        "messages": [{"role": "user", "content": [{"type": "x"}]}],
    }
    with pytest.raises(pydantic.ValidationError):
        assert_fits_sdk("messages", [request])


def test_chat_requests_fit_the_sdk(make_agent, server):
    server.script(call("now"), "Noon.")
    make_agent("openai/gpt-4o", temperature=0, limits=Limits(max_steps=1, max_output_tokens=600)).run("Go")
    assert_fits_sdk("chat", server.requests)


CLAUDE = "anthropic/claude-sonnet-5-6"
COUNTS = {"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5, "output_tokens": 1}
THINKING = {"type": "thinking", "thinking": "Look it up.", "signature": "sig"}
SEALED = {"type": "redacted_thinking", "data": "xyz"}


def tool_use(key, city):
    return {"type": "tool_use", "id": key, "name": "weather", "input": {"city": city}}


def message_stream(*blocks, stop="end_turn"):
    events = [{"type": "message_start", "message": {"usage": COUNTS}}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        streamed = {key: value for key, value in block.items() if key in ("text", "thinking", "signature")}
        empty = dict.fromkeys(streamed, "") | ({"input": {}} if "input" in block else {})
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        streamed |= {"partial_json": json.dumps(block["input"])} if "input" in block else {}
        for key, text in streamed.items():
            events += [{"type": "content_block_delta", "index": index, "delta": {key: t}} for t in (text[:2], text[2:])]
    ending = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}
    return sse(*events, ending, {"type": "message_stop"})


def message_whole(*blocks, stop="end_turn"):
    return whole({"type": "message", "content": blocks, "stop_reason": stop, "usage": COUNTS | {"output_tokens": 7}})


@pytest.mark.parametrize("message", [message_stream, message_whole])
def test_messages_replays_thinking_and_returns_results_together(make_agent, server, message):
    blocks = [THINKING, {"type": "text", "text": "Checking."}, SEALED, tool_use("t1", "苏州"), tool_use("t2", "Oslo")]
    server.script(message(*blocks, stop="tool_use"), message({"type": "text", "text": "Cold."}))
    result = make_agent(CLAUDE, temperature=0.3, limits=Limits(max_steps=1)).run("Go")
    assert result.answer == "Cold."
    usage = result.usage
    assert usage.input_tokens == 190
    assert usage.cached_tokens == 160
    assert usage.cache_write_tokens == 10
    assert usage.output_tokens == 14

    assert_fits_sdk("messages", server.requests)
    request, headers = server.requests[1], server.headers[1]
    _, assistant, results = request["messages"]
    assert assistant["content"] == blocks
    assert [block.get("tool_use_id", block["type"]) for block in results["content"]] == ["t1", "t2", "text"]
    assert request["tool_choice"] == {"type": "none"}
    assert "temperature" not in request
    assert "cache_control" in request["system"][0]
    assert "cache_control" in results["content"][-1]
    assert json.dumps(request).count("cache_control") <= 4
    assert request["thinking"]["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
    assert server.paths[1] == "/v1/messages"
    assert headers["x-api-key"] == "key-for-tests"
    assert headers["Authorization"] is None
    assert headers["anthropic-version"] == "2023-06-01"
    assert headers["anthropic-beta"] == "thinking-binding-controls-2026-08-01"


def test_messages_retries_an_overload_and_an_early_end_and_runs_no_cut_call(make_agent, server, ran):
    overloaded = sse({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    early = message_stream({"type": "text", "text": "The total is 12"})
    del early.pieces[-2:]
    cut = message_stream(tool_use("t1", "Os"), stop="max_tokens")
    server.script(overloaded, early, cut, message_stream({"type": "text", "text": "Sorry."}))
    assert make_agent(CLAUDE).run("Go").answer == "Sorry."
    assert ran == []
    assert server.requests[-1]["messages"][-1]["content"][0]["is_error"] is True


REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
FUNCTION_CALL = {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": '{"city":"苏州"}'}


def response(*output, text="", stream=True, **fields):
    usage = {"input_tokens": 50, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 30}}
    said = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}] * bool(text)
    body = {
        "object": "response",
        "status": "completed",
        "error": None,
        "output": [*output, *said],
        "usage": usage,
    } | fields
    deltas = [{"type": "response.output_text.delta", "delta": letter} for letter in text]
    return sse(*deltas, {"type": f"response.{body['status']}", "response": body}) if stream else whole(body)


@pytest.mark.parametrize("stream", [True, False])
def test_responses_replays_sealed_reasoning_and_stores_nothing(make_agent, server, stream):
    server.script(response(REASONING, FUNCTION_CALL, stream=stream), *[response(text="Cold.", stream=stream)] * 2)
    agent = make_agent("openai/gpt-6.2-sol", limits=Limits(max_output_tokens=600))
    result = agent.run("Go", session="s")
    agent.run("Sure?", session="s")
    assert result.answer == "Cold."
    assert result.usage.input_tokens == 100
    assert result.usage.cached_tokens == 60

    assert_fits_sdk("responses", server.requests)
    output = {"type": "function_call_output", "call_id": "c1", "output": "苏州: 7 degrees"}
    assert server.requests[1]["input"][1:] == [REASONING, FUNCTION_CALL, output]
    assert server.paths[1] == "/v1/responses"
    assert server.requests[1]["store"] is False


def test_responses_retries_a_failure_and_an_early_end_and_runs_no_cut_call(make_agent, server, ran):
    failed = response(status="failed", error={"code": "server_error", "message": "oops"})
    early = sse({"type": "response.output_text.delta", "delta": "The total is 12"})
    cut = response(FUNCTION_CALL, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    server.script(failed, early, cut, response(text="Sorry."))
    assert make_agent("openai/gpt-6-luna").run("Go").answer == "Sorry."
    assert ran == []


def test_a_model_that_needs_responses_for_tools_is_moved_there(make_agent, server):
    complaint = error(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead.")
    server.script(complaint, response(text="Hi."))
    assert make_agent("openai/a-new-name").run("Go").answer == "Hi."
    assert server.paths == ["/v1/chat/completions", "/v1/responses"]
