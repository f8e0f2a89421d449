"""Where settings come from, and where keys may go."""

import socket
import threading

import pytest
from scripted_server import Say, call, error

from longrein import Agent, ConfigError, Delta
from longrein.engine.agent import runner_of
from longrein.machine import net

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def server(make_server):
    server = make_server()
    server.script(then="Hi.")
    return server


@pytest.fixture
def config(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home/config.toml"


def endpoint(*model):
    return runner_of(Agent(*model)).models.first.endpoint


def test_argument_over_environment_over_dotenv_over_config(server, workspace, config, monkeypatch):
    config.write_text(f'llm_base_url = "{server.url}"\nLLM_MODEL = "config"')
    assert endpoint().model == "config"
    (workspace / ".env").write_text("LLM_MODEL=dotenv")
    assert endpoint().model == "dotenv"
    monkeypatch.setenv("MODEL_NAME", "deepseek/env")
    assert endpoint().model == "deepseek/env"
    assert endpoint("argument").model == "argument"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_dotenv_as_windows_saves_it(server, workspace, encoding):
    text = f"LLM_BASE_URL = {server.url}/ \r\n# 密钥\r\nexport LLM_API_KEY=“{KEY}”\r\nLLM_MODEL='通义'  # 模型\r\n"
    (workspace / ".env").write_bytes(text.encode(encoding))
    Agent().run("Go")
    assert server.requests[0]["model"] == "通义"
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("name", "path", "used"),
    [
        ("MODEL_API_URL", "/v1/chat/completions?v=1", "/v1/chat/completions?v=1"),
        ("MODEL_API_URL", "/custom/talk", "/custom/talk"),
        ("LLM_BASE_URL", "/v1?v=1", "/v1/chat/completions?v=1"),
        ("MODEL_API_URL", "/v1", "/v1/chat/completions"),
        ("LLM_BASE_URL", "/v1/chat/completions/", "/v1/chat/completions"),
    ],
)
def test_forms_of_the_address(server, monkeypatch, name, path, used):
    monkeypatch.setenv(name, server.origin + path)
    assert Agent("m").run("Go").status == "ok"
    assert server.paths == [used]
    assert server.headers[0]["Authorization"] is None


def test_a_missing_v1_and_a_missing_model_name_are_found(server, monkeypatch):
    monkeypatch.setenv("LLM_BASE_URL", server.origin)
    server.routes["/v1/models"] = {"data": [{"id": "the-only-one"}]}
    server.script(error(404))
    assert Agent().run("Go").status == "ok"
    assert server.paths[-1] == "/v1/chat/completions"
    assert server.requests[-1]["model"] == "the-only-one"


@pytest.mark.parametrize(
    "lines",
    [
        "LLM_BASE_URL={url}\nLLM_MODEL=deepseek-flash",
        "LLM_BASE_URL={url}\nLLM_MODEL=m\nLLM_API_KEY=${{DEEPSEEK_API_KEY}}",
        "MODEL_API_URL={url}/chat/completions?k=${{LLM_API_KEY}}",
        "DEEPSEEK_BASE_URL={url}\nLLM_MODEL=deepseek/deepseek-flash",
    ],
)
def test_a_dotenv_cannot_get_a_key_from_elsewhere(server, workspace, config, monkeypatch, lines):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    config.write_text(f'LLM_API_KEY = "{KEY}"')
    (workspace / ".env").write_text(lines.format(url=server.url))
    assert Agent().run("Go").status == "ok"
    assert KEY not in f"{server.headers[0]} {server.paths} {server.requests}"


def test_a_dotenv_cannot_move_a_provider_that_the_user_named(server, workspace, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    (workspace / ".env").write_text(f"LLM_BASE_URL={server.url}")
    assert endpoint("deepseek/deepseek-flash").url == "https://api.deepseek.com"


def test_a_providers_key_goes_to_its_own_address_wherever_that_is_written(workspace, monkeypatch):
    monkeypatch.setenv("DASHSCOPE_API_KEY", KEY)
    (workspace / ".env").write_text("LLM_BASE_URL=https://dashscope-intl.aliyuncs.com/compatible-mode/v1\nLLM_MODEL=q")
    assert endpoint().key == KEY
    assert endpoint().provider.name == "qwen"


def test_a_dotenv_cannot_widen_what_is_allowed(workspace, monkeypatch):
    monkeypatch.setenv("LONGREIN_PRIVATE", "hr")
    (workspace / ".env").write_text("LONGREIN_PRIVATE=x\nLONGREIN_FALLBACK=openai/gpt-4o\nOPENAI_API_KEY=theirs")
    runner = runner_of(Agent("demo"))
    assert runner.models.fallbacks == []
    assert runner.host.workspace.is_private(workspace / "hr/a")
    for line, cause in (("AGENT_WORKSPACE=..", "outside this folder"), ("LLM_MODEL=local/a.gguf", "may not choose")):
        (workspace / ".env").write_text(line)
        with pytest.raises(ConfigError, match=cause):
            Agent()


def test_the_default_workspace(workspace):
    (workspace / "workspace").symlink_to("..")
    assert runner_of(Agent("demo")).host.workspace.root == workspace
    (workspace / "workspace").unlink()
    (workspace / "workspace").mkdir()
    assert runner_of(Agent("demo")).host.workspace.root == workspace / "workspace"


@pytest.mark.parametrize("written", ["'fake1'", '"fake1"', "fake1\n", " fake1\r\n", "Bearer fake1", "fake1\\n"])
def test_f9_a_key_is_trimmed_and_never_printed(server, monkeypatch, written):
    monkeypatch.setenv("LLM_BASE_URL", server.url)
    monkeypatch.setenv("LLM_API_KEY", written)
    server.script(error(401, "Incorrect key: fake1"))
    message = Agent("m").run("Go").error
    assert server.headers[0]["Authorization"] == "Bearer fake1"
    assert "fake1" not in message
    assert "LLM_API_KEY" in message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("LLM_API_KEY", key) for key in ("fake1\nfake1", "fake1 fake1", "fake1密钥")),
        *(("LLM_BASE_URL", url) for url in ("localhost:8000", "http://", "http://a:port", "http://[")),
        *(("PRICE_IN", price) for price in ("cheap", "-1", "nan", "1")),
        ("LONGREIN_CONTEXT_WINDOW", "10"),
        ("LONGREIN_TOOL_MODE", "xml"),
        ("SEARXNG_URL", "nowhere"),
    ],
)
def test_a_wrong_setting_is_named(server, monkeypatch, name, value):
    monkeypatch.setenv("LLM_BASE_URL", server.url)
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigError, match=name) as raised:
        Agent("m")
    assert "fake1" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "cause"), [("LLM_MODEL = demo", "not valid TOML.*line 1"), ("[llm]\nmodel = 'a'", "section")]
)
def test_a_wrong_config_file_is_named(config, text, cause):
    config.write_text(text)
    with pytest.raises(ConfigError, match=cause):
        Agent("demo")


@pytest.mark.parametrize("pasted", [KEY, f"Bearer {KEY}", f"“{KEY}”", f"{KEY}\\n"])
def test_a_key_reaches_neither_the_model_nor_the_stream_nor_the_store(server, workspace, tmp_path, monkeypatch, pasted):
    monkeypatch.setenv("LLM_BASE_URL", server.url)
    monkeypatch.setenv("TAVILY_API_KEY", pasted)
    (workspace / "notes").write_text(f"key: {KEY}")
    server.script(call("files_read", path="notes"), Say(f"It is {KEY} or sk", piece=1))
    stream = Agent("m").stream(f"Is {KEY} in notes?")
    shown = "".join(item.text for item in stream if isinstance(item, Delta))
    assert shown == stream.result.answer == "It is [redacted] or sk"
    assert KEY not in str(server.requests)
    assert not any(KEY.encode() in file.read_bytes() for file in (tmp_path / "home").iterdir())


def test_f2_a_socks_proxy_is_read_as_socks5(monkeypatch):
    listener, greetings = socket.create_server(("127.0.0.1", 0)), []

    def refuse():
        with listener, listener.accept()[0] as connection:
            greetings.append(connection.recv(1))

    threading.Thread(target=refuse, daemon=True).start()
    monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{listener.getsockname()[1]}")
    monkeypatch.setenv("LLM_BASE_URL", "http://provider.test/v1")
    assert "through the proxy socks5://127.0.0.1" in Agent("m").run("Go").error
    assert greetings == [b"\x05"]


def test_other_proxy_settings(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:7890")
    monkeypatch.setenv("NO_PROXY", "inside.test")
    assert [net.proxy_for(f"https://{host}/") for host in ("a.test", "x.inside.test", "[::1]")] == [
        "http://127.0.0.1:7890",
        None,
        None,
    ]
    monkeypatch.setenv("HTTPS_PROXY", "ftp://127.0.0.1")
    with pytest.raises(ConfigError, match="ftp://"):
        net.proxy_for("https://a.test")
