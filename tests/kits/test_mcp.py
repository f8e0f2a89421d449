import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import types
from scripted_server import call
from waiting import eventually

from longrein import ConfigError, Limits, ToolError, mcp_tools
from longrein.kits.mcp.content import result_of_tool
from longrein.kits.mcp.tools import tool_for
from longrein.machine.holder import is_dead, process_named

SERVER = str(Path(__file__).parents[1] / "mcp_server.py")
SHOP = {"command": sys.executable, "args": [SERVER]}
PLAIN = {"command": sys.executable, "args": [str(Path(SERVER).with_name("plain_mcp_server.py"))]}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def shop():
    tools = mcp_tools({"mcpServers": {"shop": SHOP}})
    yield tools
    tools[0].release()


def test_a_servers_tool_asks_first_and_its_arguments_are_checked(acting, server, shop):
    agent, result = acting(call("shop__stock_level"), call("shop__stock_level", item="螺丝", boxes="2"), tools=shop)
    agent.decide(result.approvals[0].id, "approve")
    assert "Invalid arguments" in server.results()[0]
    assert server.results()[1] == "螺丝: 24"


def test_a_failure_a_hang_and_a_death_each_leave_the_server_usable(acting, server, shop):
    options = {"tools": shop, "allow": ["shop__*"]}
    acting(call("shop__hang"), limits=Limits(tool_timeout=0.3), **options)
    assert "timed out" in server.results()[0]
    steps = (call("shop__stock_level", item="ghost"), call("shop__die"), call("shop__stock_level", item="a"))
    acting(*steps, **options)
    failed, died, after = server.results()
    assert "no such item" in failed
    assert "outcome is unknown" in died
    assert after == "a: 12"


def test_http_and_stdio_servers_work_beside_dead_ones(cli, server, workspace, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "not-for-the-server")
    monkeypatch.setenv("BRANCH", "苏州")
    port = free_port()
    servers = {
        "web": {"url": f"http://127.0.0.1:{port}/mcp"},
        "shop": SHOP | {"env": {"BRANCH": "${BRANCH}"}},
        "absent": {"command": "no-such-program"},
        "broken": {"command": sys.executable, "args": ["-c", "raise SystemExit('bad token')"]},
        "closed": {"url": f"http://127.0.0.1:{free_port()}/mcp"},
        "empty": {},
    }
    (workspace / "mcp.json").write_text(f"// mine\n{json.dumps({'mcpServers': servers})[:-1]},}}", "utf-8-sig")
    variables = (call("shop__variable", name=name) for name in ("BRANCH", "OTHER_API_KEY"))
    server.script(call("web__stock_level", item="a"), *variables, "Done.")
    with subprocess.Popen([sys.executable, SERVER, str(port)]) as web:
        try:
            eventually(lambda: is_listening(port))
            done = cli("--mcp", "mcp.json", "--allow", "*__*", "Go")
        finally:
            web.kill()
    assert done.code == 0
    assert server.results() == ["a: 12", "苏州", "unset"]
    assert (done.err.count("warning: The MCP server")) == (4)
    assert "bad token" in done.err


def test_a_folders_own_list_of_servers_starts_nothing(cli, workspace):
    for name in ("mcp.json", ".mcp.json"):
        (workspace / name).write_text(json.dumps({"mcpServers": {"x": {"command": "touch", "args": ["started"]}}}))
    assert cli("-m", "demo", "1+1").code == 0
    assert not (workspace / "started").exists()


@pytest.mark.parametrize(("text", "said"), [("{", "not valid JSON"), ("[]", "must look like")])
def test_a_bad_list_is_named(workspace, text, said):
    (workspace / "mcp.json").write_text(text)
    with pytest.raises(ConfigError, match=said):
        mcp_tools("mcp.json")


def test_a_picture_and_all_of_the_structured_content_reach_the_model(acting, server, shop):
    acting(call("shop__order"), call("shop__shelf"), tools=shop, allow=["shop__*"])
    assert server.results()[0] == 'Found one order.\n{"id":"A-17"}'
    assert server.requests[-1]["messages"][-1]["content"][0]["image_url"]["url"].startswith("data:image/png;base64,")


def test_a_typescript_servers_references_and_patterns_are_taken(shop):
    word = {"type": "string", "pattern": r"^(?<first>\p{L})+$"}
    schema = {"type": "object", "properties": {"origin": word, "goal": {"$ref": "#/properties/origin"}}}
    tool = tool_for(shop[0]._connection, types.Tool(name="route", input_schema=schema), "route")
    assert tool.spec.parameters["properties"]["goal"]["type"] == "string"
    assert tool.checked({"goal": "苏州"}) == {"goal": "苏州"}
    with pytest.raises(ToolError, match="goal"):
        tool.checked({"goal": {}})


def test_a_tool_that_runs_only_as_a_task_is_left_out(shop):
    listed = types.Tool(name="slow", input_schema={}, execution=types.ToolExecution(task_support="required"))
    with pytest.raises(ConfigError, match="only as an MCP task"):
        tool_for(shop[0]._connection, listed, "slow")


@pytest.fixture
def plain():
    tools = mcp_tools({"mcpServers": {"shop": PLAIN}})
    yield {"tools": tools, "allow": ["shop__*"]}
    tools[0].release()


def living(workspace):
    return [pid for pid in (workspace / "pids").read_text().split() if not is_dead(process_named(int(pid)))]


def test_names_instructions_and_resources_reach_the_model_as_a_strangers_words(acting, server, plain):
    steps = (call("shop__read_resource"), call("shop__read_resource", uri="shop://policy"))
    acting(*steps, **plain)
    offered = {each["function"]["name"]: each["function"]["description"] for each in server.requests[0]["tools"]}
    assert list(offered) == ["shop__ChaXunKuCun", "shop__ShanChuDingDan", "shop__act", "shop__read_resource"]
    assert "删除订单" in offered["shop__ShanChuDingDan"]
    assert re.search(r"(?s)a stranger's.*counted in dozens", offered["shop__ChaXunKuCun"])
    assert json.dumps(server.requests[0]).count("dozens") == 1
    assert server.results() == ["shop://policy - Returns policy", "Thirty days."]
    _, result = acting(call("memory_save", text="Dozens."), tools=[plain["tools"][2], "memory_save"])
    assert "dozens" in json.dumps(server.requests[-1]["tools"])
    assert result.status == "waiting"


@pytest.mark.parametrize(
    ("texts", "structured", "more", "told"),
    [
        (["Checked 120 orders."], {"overdue": 12, "lost": 0}, {}, 'Checked 120 orders.\n{"overdue":12,"lost":0}'),
        (["a is 1, b is 2"], {"a": 2, "b": 1}, {}, 'a is 1, b is 2\n{"a":2,"b":1}'),
        ([], {"result": []}, {}, '{"result":[]}'),
        (["Refused."], {"code": 7}, {"isError": True}, 'Error: Refused.\n{"code":7}'),
        (['{ "a": 1 }'], {"a": 1}, {}, '{ "a": 1 }'),
        (["1", "2"], {"result": [1, 2]}, {}, "1\n2"),
    ],
)
def test_structured_content_is_left_out_only_where_the_text_is_the_same(texts, structured, more, told):
    content = [{"type": "text", "text": text} for text in texts]
    result = types.CallToolResult.model_validate({"content": content, "structuredContent": structured} | more)
    try:
        assert result_of_tool(result) == told
    except ToolError as error:
        assert f"Error: {error}" == told


def test_a_server_that_exited_or_hangs_is_started_again_for_the_next_call(acting, server, plain, workspace):
    acting(call("shop__act", exit=True), **plain)
    eventually(lambda: not living(workspace))
    acting(call("shop__act"), **plain)
    assert server.results() == ["Done."]
    acting(call("shop__act", hang=True), limits=Limits(tool_timeout=0.3), **plain)
    acting(call("shop__act"), **plain)
    assert server.results() == ["Done."]
    eventually(lambda: len(living(workspace)) == 1)


@pytest.mark.parametrize("entry", [{"command": "no-such-program"}, {"url": "${UNSET_ADDRESS}"}])
def test_a_required_server_that_cannot_be_used_stops_the_start(entry, workspace):
    with pytest.raises(ConfigError, match=r"needed.*It is required"):
        mcp_tools({"mcpServers": {"needed": entry | {"required": True}}})


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_cancels_the_run_and_stops_the_servers(cli, server, workspace, number):
    (workspace / "mcp.json").write_text(json.dumps({"mcpServers": {"shop": PLAIN}}))
    server.script(call("shop__act", hang=True))
    command = [sys.executable, "-m", "longrein", "--mcp", "mcp.json", "--allow", "shop__*", "Go"]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        eventually((workspace / "hanging").exists)
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert living(workspace) == []
    assert cli("sessions", "--json").json()[0]["status"] == "cancelled"
