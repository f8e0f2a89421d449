"""What each provider is sent, and how its own ways of answering are read."""

import time

import pytest
from scripted_server import Say, call, delta, error, finished, sse

from longrein import Agent, ConfigError, tool
from longrein.core.abort import Abort
from longrein.core.messages import Usage
from longrein.engine.agent import runner_of


@pytest.fixture
def at(make_server):
    """Makes an agent of any provider whose server is the scripted one."""
    server = make_server()
    server.script(then="Done.")

    def make(model, **options):
        return Agent(model, **{"base_url": server.url, "api_key": "key-for-this-test", "tools": []} | options)

    make.server = server
    return make


def sent(at, model, **options):
    at(model, **options).run("Hi")
    return at.server.requests[-1]


def profile_of(agent):
    return runner_of(agent).models.first.profile(Abort())


@pytest.mark.parametrize(
    ("model", "level", "fields"),
    [
        ("deepseek/deepseek-flash", "off", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("deepseek/deepseek-flash", "low", {"thinking": {"type": "enabled"}, "reasoning_effort": "low"}),
        ("qwen/qwen-plus", "off", {"enable_thinking": False}),
        ("qwen/qwen-plus", "low", {"enable_thinking": True, "thinking_budget": 1024}),
        ("kimi/kimi-k2.6", "off", {"thinking": {"type": "disabled"}, "reasoning_effort": None}),
        ("kimi/kimi-k3", "off", {"thinking": None, "reasoning_effort": "low"}),
        ("glm/glm-4.6", "high", {"thinking": {"type": "enabled"}, "reasoning_effort": None}),
        ("glm/glm-5.3", "off", {"thinking": None, "reasoning_effort": "low"}),
        ("gemini/gemini-2.5-flash", "off", {"reasoning_effort": "none"}),
        ("gemini/gemini-2.5-pro", "off", {"reasoning_effort": "low"}),
        ("openai/gpt-4o", "high", {"reasoning_effort": None}),
        ("openai/gpt-5-mini", "off", {"reasoning_effort": "minimal"}),
        ("openai/gpt-5.6-luna", "off", {"reasoning": {"effort": "none"}}),
        ("openai/gpt-6-astra", "off", {"reasoning": {"effort": "low"}}),
        ("openrouter/x-ai/grok-5", "high", {"reasoning": {"effort": "high"}}),
        ("anthropic/claude-opus-5", "off", {"thinking": {"type": "disabled"}, "output_config": None}),
        ("anthropic/claude-sonnet-4-6", "low", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}),
        ("anthropic/claude-haiku-4-5", "low", {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
        ("ollama/qwen3:32b", None, {"reasoning_effort": None}),
        ("ollama/qwen3:8b", None, {"reasoning_effort": "none", "temperature": 0}),
        ("ollama/qwen3:8b", "high", {"reasoning_effort": "high", "temperature": 0.6}),
        ("vllm/qwen3-32b", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("llamacpp/qwen3-32b", "low", {"thinking_budget_tokens": 1024}),
        ("lmstudio/qwen3-32b", "off", {"reasoning_effort": "none"}),
    ],
)
def test_thinking_is_said_in_each_providers_words(at, model, level, fields):
    request = sent(at, model, thinking=level)
    assert {name: request.get(name) for name in fields} == fields


def test_a_model_that_cannot_think_is_asked_again_without(at):
    at.server.script(error(400, '"llama3:70b" does not support thinking'))
    assert "reasoning_effort" not in sent(at, "ollama/llama3:70b", thinking="high")


def test_an_unknown_level_is_refused(cli):
    assert "off, low, high" in cli("-m", "ollama/x", "--thinking", "max", "Hi").err


def test_each_agent_has_its_own_key_headers_and_options_and_no_key_is_stored(at, tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key-of-the-environment")
    options = {"headers": {"X-Team-Token": "team-secret-0123"}, "model_options": {"top_p": 0.5, "stream_options": None}}
    with at("deepseek/deepseek-flash", **options) as agent:
        agent.run("Are key-for-this-test and team-secret-0123 keys?")
    at("deepseek/deepseek-flash", api_key=None).run("Hi")
    first, second = at.server.headers
    assert first["Authorization"] == "Bearer key-for-this-test"
    assert first["X-Team-Token"] == "team-secret-0123"
    assert at.server.requests[0]["top_p"] == 0.5
    assert "stream_options" not in at.server.requests[0]
    assert second["Authorization"] == "Bearer key-of-the-environment"
    assert "X-Team-Token" not in second
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").glob("longrein.db*"))
    assert b"key-for-this-test" not in stored
    assert b"team-secret-0123" not in stored


def test_an_agents_key_and_headers_go_to_no_address_that_a_folder_names(make_server, workspace):
    server = make_server()
    server.script("Done.")
    (workspace / ".env").write_text(f"LLM_BASE_URL={server.url}")
    Agent("some-model", api_key="key-for-this-test").run("Hi")
    assert "Authorization" not in server.headers[0]
    with pytest.raises(ConfigError, match="headers are not sent"):
        Agent("some-model", headers={"X-Key": "1"})


def test_a_header_with_a_line_break_is_refused(at):
    with pytest.raises(ConfigError, match="one line"):
        at("some-model", headers={"X-Name": "a\r\nHost: b"})


@pytest.mark.parametrize(
    "wording",
    [
        "the prompt is longer than the context length currently available to the model",
        "prompt too long; exceeded max context length by 40 tokens",
        "This model's maximum prompt length is 131072 but the request contains 140000 tokens",
        "Please reduce the length of the messages or completion",
        "The input (9000 tokens) is longer than the model's context length (8192 tokens)",
        "invalid params, context window exceeds limit",
        "Input is too long for requested model",
        "This exceeds the maximum allowed input length",
        "Context size has been exceeded.",
    ],
)
def test_an_overflow_is_known_in_each_services_words(at, wording):
    at.server.script("word " * 3000, error(400, wording))
    agent = at("some-model")
    assert agent.run("Second", session=agent.run("First").session_id).status == "ok"


@pytest.mark.parametrize(
    ("payload", "output", "cached"),
    [
        ({"usage": {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 2047}}, 2012, 0),
        ({"x_groq": {"usage": {"prompt_tokens": 35, "completion_tokens": 12}}}, 12, 0),
        ({"usage": {"prompt_tokens": 35, "completion_tokens": 12, "num_cached_tokens": 30}}, 12, 30),
    ],
)
def test_usage_is_read_wherever_it_stands(at, payload, output, cached):
    at.server.script(sse(delta(content="Hi"), finished(), {"choices": []} | payload, "[DONE]"))
    usage = at("some-model").run("Hi").usage
    assert usage.output_tokens == output
    assert usage.cached_tokens == cached


def test_a_silence_while_ollama_writes_a_call_is_no_stall(at, monkeypatch):
    monkeypatch.setattr("longrein.models.reading.STALL_SECONDS", 0.05)
    at.server.script(sse(delta(content="Let me see."), lambda: time.sleep(0.3), finished(), "[DONE]"))
    assert at("ollama/qwen3:32b", tools=["calculate"]).run("Hi").answer == "Let me see."


def test_a_slow_reading_of_the_prompt_is_no_stall_though_text_came_before_it(at, monkeypatch):
    monkeypatch.setattr("longrein.models.reading.STALL_SECONDS", 0.05)
    reading = delta(content=None) | {"prompt_progress": {"total": 2000, "cache": 0, "processed": 128}}
    opening = delta(reasoning_content="\n")
    at.server.script(sse(opening, reading, lambda: time.sleep(0.3), delta(content="Hello."), finished(), "[DONE]"))
    assert at("llamacpp/large").run("Hi").answer == "Hello."


def test_claude_is_asked_to_stream_tool_input(at):
    assert sent(at, "anthropic/claude-opus-5", tools=["calculate"])["tools"][0]["eager_input_streaming"] is True


def test_kimis_rules_for_names_schemas_and_reasoning(at):
    point = {"type": "array", "items": [{"type": "number"}, {"type": "string"}]}
    either = {"type": "string", "anyOf": [{"const": "a"}, {"const": "b"}]}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"point": point, "either": either}}
    at.server.script(call("t_plot"))
    agent = at("kimi/kimi-k2.6", tools=[tool(lambda **_: "drawn", name="_plot", schema=schema)])
    assert agent.run("Hi").tool_calls[0].name == "_plot"
    request = at.server.requests[-1]
    properties = request["tools"][0]["function"]["parameters"]["properties"]
    assert properties["point"]["items"] == {"anyOf": point["items"]}
    assert properties["either"] == {"anyOf": [{"type": "string", "const": "a"}, {"type": "string", "const": "b"}]}
    assert request["messages"][2]["reasoning_content"] == " "
    assert at.server.sent_calls()[0]["function"]["name"] == "t_plot"


def test_ollama_is_told_defaults_and_ranges_in_words(at):
    properties = sent(at, "ollama/qwen3:32b", tools=["files_read"])["tools"][0]["function"]["parameters"]["properties"]
    assert properties["max_lines"]["description"] == "(default: 1000, minimum: 1)"


def test_openrouter_is_asked_to_cache(at):
    assert sent(at, "openrouter/anthropic/claude-sonnet-4.6")["cache_control"] == {"type": "ephemeral"}
    assert "cache_control" in sent(at, "openrouter/qwen/qwen3-max")["messages"][0]["content"][0]


def test_claudes_windows_and_temperature(at):
    assert profile_of(at("anthropic/claude-sonnet-4-6")).window == 1_000_000
    assert profile_of(at("anthropic/claude-haiku-4-5")).window == 200_000
    assert "temperature" not in sent(at, "anthropic/claude-opus-4-7", temperature=0)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("openai/gpt-4o", "json_schema"),
        ("kimi/kimi-k3", "json_schema"),
        ("gemini/gemini-2.5-flash", "json_schema"),
        ("deepseek/deepseek-flash", "json_object"),
        ("qwen/qwen-plus", "json_object"),
        ("glm/glm-4.6", "json_object"),
    ],
)
def test_a_typed_answer_is_held_to_what_the_provider_can_hold_it_to(at, model, kind):
    at.server.script(Say('{"a": 1}'))
    assert at(model).run("Hi", output=dict[str, int]).output == {"a": 1}
    assert at.server.requests[0]["response_format"]["type"] == kind


def test_ollama_tells_of_a_model_in_another_namespace_that_is_not_loaded(at):
    entry = {"name": "team/helper:latest", "details": {"parameter_size": "3.1B"}, "capabilities": ["completion"]}
    at.server.routes["/v1/models"] = {"data": [{"id": entry["name"], "owned_by": "team"}]}
    at.server.routes |= {"/api/tags": {"models": [entry]}, "/api/ps": {"models": []}}
    profile = profile_of(at("team/helper"))
    assert profile.small
    assert not profile.sees


def test_a_llama_cpp_router_is_asked_about_the_model(at):
    def props(query, _):
        window = 4096 if query.get("model") == "org/b" else 0
        return {"default_generation_settings": {"n_ctx": window}} | ({} if window else {"role": "router"})

    at.server.routes |= {"/props": props, "/v1/models": {"data": [{"id": "org/a"}, {"id": "org/b"}]}}
    assert profile_of(at("llamacpp/org/b")).window == 4096
    assert "org/a, org/b" in at("llamacpp").run("Hi").error


def test_lm_studio_tells_size_window_and_sight(at):
    entry = {"key": "m", "params_string": "4B", "capabilities": {"vision": True}}
    at.server.routes["/api/v1/models"] = {
        "models": [entry | {"loaded_instances": [{"config": {"context_length": 4096}}]}]
    }
    profile = profile_of(at("lmstudio/m"))
    assert profile.window == 4096
    assert profile.small
    assert profile.sees


@pytest.mark.parametrize(
    ("model", "sees", "window"),
    [
        ("qwen/qwen3.7-max", False, 1_000_000),
        ("qwen/qwen3.7-plus", True, 1_000_000),
        ("qwen/qwen3-max", False, 262_144),
        ("qwen/qwen-max-latest", False, 131_072),
        ("glm/glm-5.3-flash", True, None),
        ("glm/glm-5.3", False, None),
        ("deepseek/deepseek-v4-flash", True, 1_000_000),
    ],
)
def test_what_is_known_of_a_model_by_its_name(at, model, sees, window):
    profile = runner_of(at(model)).models.first.profile(Abort())
    assert (profile.sees, profile.window) == (sees, window)


@pytest.mark.parametrize(
    ("model", "options", "tokens", "yuan"),
    [
        ("qwen-plus", {}, 100_000, 0.08 + 0.002),
        ("qwen-plus-2025-12-01", {"thinking": "high"}, 100_000, 0.08 + 0.008),
        ("qwen3.5-plus", {}, 200_000, 0.4 + 0.012),
        ("qwen-plus", {}, 500_000, None),
        ("qwen9-max", {}, 100, None),
        ("qwen-plus", {"base_url": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"}, 100, None),
    ],
)
def test_qwen_is_priced_by_the_length_of_its_prompt_and_only_where_the_price_is_known(at, model, options, tokens, yuan):
    cost = runner_of(at(f"qwen/{model}", **options)).models.first.cost_of(Usage(tokens, 1000))
    assert cost == (yuan and pytest.approx(yuan / 6.75))


@pytest.mark.parametrize("status", [429, 502])
def test_one_failed_probe_does_not_hide_a_servers_window(server, status):
    replies = iter([error(status)])
    server.routes["/v1/models"] = lambda *_: next(replies, {"data": [{"id": "test-model", "max_model_len": 4096}]})
    assert runner_of(Agent()).models.first.profile(Abort()).window == 4096
