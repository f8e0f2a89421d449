import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import types
from scripted_server import call
from waiting import eventually

from longrein import ConfigError, Limits, ToolError, mcp_tools
from longrein.kits.mcp.tools import McpTool

SERVER = str(Path(__file__).parents[1] / "mcp_server.py")
SHOP = {"command": sys.executable, "args": [SERVER]}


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
    tool = McpTool(shop[0]._connection, types.Tool(name="route", input_schema=schema), "route")
    assert tool.spec.parameters["properties"]["goal"]["type"] == "string"
    assert tool.checked({"goal": "苏州"}) == {"goal": "苏州"}
    with pytest.raises(ToolError, match="goal"):
        tool.checked({"goal": {}})


def test_a_tool_that_runs_only_as_a_task_is_left_out(shop):
    listed = types.Tool(name="slow", input_schema={}, execution=types.ToolExecution(task_support="required"))
    with pytest.raises(ConfigError, match="only as an MCP task"):
        McpTool(shop[0]._connection, listed, "slow")
