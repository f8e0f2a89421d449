"""Each provider's documented contract, against a loopback server standing in for it."""

import json
from datetime import datetime

import pytest
from scripted_server import Say, call, calls, delta, error, finished, fragments, sse, whole

from longrein import Limits
from longrein.core.messages import Usage
from longrein.models.prices import listed_cost
from longrein.models.providers import PROVIDERS

CHAT_PROVIDERS = [name for name, provider in PROVIDERS.items() if provider.wire == "chat"]


@pytest.fixture
def server(make_server, monkeypatch):
    server = make_server()
    for name, provider in PROVIDERS.items():
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", server.url)
        for variable in provider.key_variables[:1]:
            monkeypatch.setenv(variable, f"key-of-{name}")
    return server


@pytest.mark.parametrize("provider", CHAT_PROVIDERS)
def test_each_provider_gets_its_own_key_and_token_field(make_agent, server, provider):
    server.script(call("now"), "Noon.")
    assert make_agent(f"{provider}/some/model", limits=Limits(max_output_tokens=600)).run("Go").answer == "Noon."
    request = server.requests[-1]
    assert request["model"] == "some/model"
    assert {k: v for k, v in request.items() if "tokens" in k} == {
        "max_completion_tokens" if provider == "openai" else "max_tokens": 600
    }
    assert server.headers[-1]["Authorization"] == (None if provider == "ollama" else f"Bearer key-of-{provider}")
    assert "temperature" not in request


@pytest.mark.parametrize(
    ("model", "sent"),
    [("openai/gpt-4o", 0.2), ("openai/gpt-5-mini", None), ("openai/o3", None), ("kimi/kimi-k3", None), ("qwen", 0.2)],
)
def test_temperature_is_left_out_where_it_is_refused(make_agent, server, model, sent):
    server.script("Hi.")
    make_agent(model, temperature=0.2).run("Go")
    assert server.requests[0].get("temperature") == sent


@pytest.mark.parametrize(("model", "keeps_tools"), [("deepseek", True), ("ollama/m", False), ("glm/glm-5", False)])
def test_calls_are_forbidden_in_a_way_that_the_provider_obeys(make_agent, server, model, keeps_tools):
    server.script(call("now"), "Noon.")
    make_agent(model, limits=Limits(max_steps=1)).run("Go")
    last = server.requests[-1]
    assert ("tools" in last) == keeps_tools
    assert last.get("tool_choice") == ("none" if keeps_tools else None)


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("openai/gpt-4o", error(429, type="insufficient_quota")),
        ("openai/gpt-4o", error(429, code="project_spend_limit_exceeded")),
        ("deepseek", error(402)),
        ("openrouter/a/b", whole({"error": {"code": 402, "message": "no credits"}})),
        ("qwen", error(400, code="Arrearage")),
        ("kimi/kimi-k3", error(429, type="exceeded_current_quota_error")),
        ("glm/glm-5", error(429, code="1113")),
        ("anthropic/claude-haiku-5-5", error(400, "Your credit balance is too low")),
        ("anthropic/claude-haiku-5-5", error(429, type="enforced_spend_limit_reached")),
    ],
)
def test_an_empty_account_is_not_retried(make_agent, server, model, reply):
    server.script(then=reply)
    assert "out of money" in make_agent(model).run("Go").error
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        ("qwen", error(429, code="insufficient_quota")),
        ("glm/glm-5", error(429, code="1302")),
        ("gemini/g", whole([{"error": {"message": "check your billing", "details": [{"retryDelay": "0.1s"}]}}], 429)),
        ("openai/gpt-4o", error(400, headers={"x-should-retry": "true"})),
        ("glm/glm-5", sse(finished("network_error"))),
    ],
)
def test_a_throttle_is_retried(make_agent, server, model, reply):
    server.script(reply, "Fine.")
    assert make_agent(model).run("Go").answer == "Fine."


def test_deepseek_gets_reasoning_on_every_assistant_message_and_no_other_models(make_agent, server):
    server.script(Say("Hi.", extra={"reasoning_content": "qwen's"}), call("now"), "Noon.")
    make_agent("qwen").run("Hi", session="s")
    make_agent("deepseek").run("Time?", session="s")
    said = [m for m in server.requests[-1]["messages"] if m["role"] == "assistant"]
    assert [(m["content"], m["reasoning_content"]) for m in said] == [("Hi.", ""), ("", "")]


def test_gemini_gets_its_signature_back_and_a_stand_in_for_other_models_calls(make_agent, server):
    signed = {"extra_content": {"google": {"thought_signature": "sig"}}}
    theirs = fragments({"id": "", "function": {"name": "now", "arguments": "{}"}} | signed, finish="stop")
    server.script(call("now"), "Noon.", theirs, "Noon.", "Bye.")
    for model in ("qwen", "gemini/g"):
        make_agent(model).run("Time?", session="s")
    signatures = [each["extra_content"]["google"]["thought_signature"] for each in server.sent_calls()]
    assert signatures == ["skip_thought_signature_validator", "sig"]
    make_agent("qwen").run("Bye", session="s")
    assert "extra_content" not in json.dumps(server.requests[-1])


def test_openrouter_gets_its_reasoning_details_back_and_its_bill_is_the_cost(make_agent, server):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "x", "index": 1}
    details = [text | {"text": "Let "}, text | {"text": "me"}, text | {"signature": "s"}, sealed]
    usage = {"prompt_tokens": 5, "completion_tokens": 5, "cost": 0.25}
    thinking = sse(b": OPENROUTER PROCESSING\n\n", *(delta(reasoning_details=[each]) for each in details))
    thinking.pieces += calls(("now", {}), usage=usage).to({"stream": True}).pieces
    server.script(thinking, Say("Noon.", usage=usage))
    assert make_agent("openrouter/a/b").run("Go").cost == 0.5
    assert server.requests[1]["messages"][2]["reasoning_details"] == [
        text | {"text": "Let me", "signature": "s"},
        sealed,
    ]


@pytest.mark.parametrize(
    ("complaint", "met"),
    [
        ("Unknown field: stream_options", lambda r: "stream_options" not in r),
        ("Unsupported value: 'temperature' does not support 0.2", lambda r: "temperature" not in r),
        ("'max_tokens' is not supported. Use 'max_completion_tokens' instead.", lambda r: "max_tokens" not in r),
    ],
)
def test_a_request_is_changed_to_meet_a_complaint_and_stays_so(make_agent, server, complaint, met):
    server.script(then=lambda body: "Fine." if met(body) else error(400, complaint))
    agent = make_agent("vllm/m", temperature=0.2, limits=Limits(max_output_tokens=600))
    assert [agent.run("Go").answer for _ in range(2)] == ["Fine."] * 2
    assert len(server.requests) == 3


def test_a_model_that_only_streams_is_streamed(make_agent, server):
    server.script(then=lambda body: "Fine." if body["stream"] else error(400, "This model only support stream mode"))
    assert make_agent("qwen", stream=False).run("Go").answer == "Fine."


@pytest.mark.parametrize(
    ("when", "share"), [("2026-12-25T10:00+08:00", 1), ("2026-12-25T13:00+08:00", 0.5), ("2026-12-26T10:00+08:00", 0.5)]
)
def test_deepseek_is_priced_by_the_hour_and_the_day(when, share):
    cost = listed_cost(
        "deepseek", "deepseek-flash", Usage(2_000_000, 1_000_000, 1_000_000), datetime.fromisoformat(when)
    )
    assert cost == pytest.approx((0.30 + 0.006 + 1.20) * share)


@pytest.mark.parametrize(
    ("model", "cached", "costs"),
    [
        ("deepseek", {"prompt_cache_hit_tokens": 1_000_000}, (0.006, 0.003)),
        ("openai/gpt-4o-mini", {"prompt_tokens_details": {"cached_tokens": 1_000_000}}, (0.075,)),
        ("ollama/m", {}, (0,)),
        ("qwen", {}, (None,)),
        ("openai/not-a-model", {}, (None,)),
    ],
)
def test_cached_tokens_are_priced_as_such_and_an_unknown_price_is_none(make_agent, server, model, cached, costs):
    server.script(Say("Hi.", usage={"prompt_tokens": 1_000_000, "completion_tokens": 0} | cached))
    assert make_agent(model).run("Go").cost in costs
