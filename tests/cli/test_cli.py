"""The one-shot command, `tool` and `doctor`, each as a real process."""

import json
import signal
import subprocess
import sys

import pytest
from scripted_server import Say, call, delta, error, sse

ESCAPES = "a\x1b[2J\x1b]52;c;aGk=\x07\x9b31m\rb\u202ec\x08"


def test_the_demo_shows_the_decision_the_tool_and_the_result(cli):
    done = cli("-m", "demo", "帮我算 3+5")
    assert done.code == 0
    assert (done.out) == ("3+5 = 8\n")
    for shown in (
        "not a language model",
        "决定：调用 calculate",
        'calculate(expression="3+5") → {"result":8}',
        "ok · 2 steps",
    ):
        assert shown in done.err


def test_json_has_the_contracts_fields_and_a_tools_print_stays_out(server, cli, workspace):
    (workspace / "mine.py").write_text("print('loading')\ndef double(n: int):\n    print('noise')\n    return 2 * n\n")
    server.script(call("double", n="4"), "8")
    result = cli(
        "--json",
        "--tool-file",
        "mine.py",
        "--tools",
        "double,calculate",
        "-s",
        "Be curt.",
        "--temperature",
        "0",
        "--no-stream",
        "Go",
    ).json()
    assert {"run_id", "session_id", "usage"} <= result.keys()
    expected = {
        "answer": "8",
        "status": "ok",
        "needs_human": False,
        "steps": 2,
        "cost": None,
        "approvals": [],
        "error": None,
    }
    assert expected.items() <= result.items()
    assert result["tool_calls"] == [{"name": "double", "arguments": {"n": 4}, "ok": True, "step": 1}]
    request = server.requests[0]
    assert [each["function"]["name"] for each in request["tools"]] == ["double", "calculate"]
    assert request["temperature"] == 0
    assert request["stream"] is False
    assert request["messages"][0]["content"][-8:] == "Be curt."


def test_events_are_json_lines(cli):
    events = [json.loads(line) for line in cli("-m", "demo", "--events", "1+1").out.splitlines()]
    assert [event["seq"] for event in events] == list(range(1, 11))
    assert events[0]["type"] == "run_started"
    assert events[-1]["type"] == "run_ended"
    assert events[-1]["status"] == "ok"


@pytest.mark.parametrize(
    ("question", "encoding", "sent"),
    [(["Sum", "it"], "gbk", "Sum it\n\n苏州,12\n杭州,3"), ([], "utf-16", "苏州,12\n杭州,3")],
)
def test_piped_input_is_attached(server, cli, question, encoding, sent):
    server.script("15")
    assert cli(*question, stdin="苏州,12\r\n杭州,3\r\n".encode(encoding)).out == "15\n"
    assert server.requests[0]["messages"][1]["content"] == sent


def test_continuing_is_by_workspace(server, cli, workspace):
    (workspace / "other").mkdir()
    server.script(then=lambda body: str(len(body["messages"])))
    assert [cli(*options, "Go").out for options in ([], ["-c", "-w", "other"], ["-c"])] == ["2\n", "2\n", "4\n"]


@pytest.mark.parametrize(
    ("reply", "code", "out", "err"),
    [
        (error(400, "no good"), 1, "", "error: test-model answered HTTP 400"),
        (call("time_now"), 3, "Stopped", "needs a human"),
    ],
)
def test_exit_codes(server, cli, reply, code, out, err):
    server.script(then=reply)
    done = cli("--max-steps", "1", "Go")
    assert done.code == code
    assert done.out[:7] == out
    assert err in done.err
    assert "cost" in done.err


def test_ctrl_c_cancels(server):
    server.script(sse(delta(content="Hm"), lambda: process.send_signal(signal.SIGINT), server.hang))
    process = subprocess.Popen(
        [sys.executable, "-m", "longrein", "--json", "Go"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    )
    assert json.loads(process.communicate(timeout=50)[0])["status"] == "cancelled"
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["Go"], b"", "No model is set"),
        (["-m", "demo"], b"", "no question"),
        (["-m", "demo", "--max-steps", "0", "Go"], b"", "--max-steps"),
        (["-m", "demo", "--max-seconds", "nan", "Go"], b"", "max_seconds"),
        (["--nope"], b"", "No such option"),
        (["-m", "demo", "--tools", "calc", "Go"], b"", "no tool named 'calc'"),
        (["-m", "demo", "--tool-file", "bad.py", "Go"], b"", "bad.py, line 2, raised ZeroDivisionError"),
        (["-m", "demo", "--tool-file", "absent.py", "Go"], b"", "Cannot read"),
        (["-m", "demo", "Go"], bytes(range(256)), "not text"),
        (["-m", "demo", "Go"], b"x" * 2_100_000, "over 2,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_use_is_one_line_and_exit_2(cli, workspace, arguments, stdin, cause):
    (workspace / "bad.py").write_text("\n1 / 0")
    done = cli(*arguments, stdin=stdin)
    assert done.code == 2
    assert done.out == ""
    assert len(done.err.splitlines()) == 1
    assert cause in done.err


def test_control_sequences_never_come_out(server, cli, workspace):
    (workspace / "f").write_text(ESCAPES, "utf-8")
    server.script(*[Say(ESCAPES, (("files_read", {"path": "f"}), ("calculate", {ESCAPES: ESCAPES}))), ESCAPES] * 2)
    plain, as_json = cli("Go"), cli("--json", "Go")
    assert (plain.out) == ("abc\n")
    assert (as_json.json()["answer"]) == (ESCAPES)
    assert (plain.err + as_json.out + as_json.err).replace("\n", "").isprintable()


def test_a_terminal_that_is_not_utf8(cli):
    assert "规则" in cli("-m", "demo", "--json", "你好", env={"PYTHONIOENCODING": "ascii"}).json()["answer"]


@pytest.mark.parametrize(
    ("arguments", "code", "out"),
    [
        (["tool", "calculate", '{"expression": "0.1+0.2"}'], 0, '{"result": 0.3}'),
        (["-w", "sub", "tool", "files_read", '{"path": "f"}'], 0, '{"result": "1| 中"}'),
        (["tool", "files_list", "-w", "sub"], 0, '{"result": "f (3 B)"}'),
        (["tool", "calculate", '{"expression": "9**9**9"}'], 1, '{"error": "The number is too large'),
        (["tool", "calculate", "{"], 1, '{"error": "The arguments are not valid JSON'),
        (["tool", "calc", "{}"], 1, '{"error": "There is no tool named'),
        (["tool"], 0, '{"tools": [{"name": "calculate"'),
    ],
)
def test_one_tool_by_hand(cli, workspace, arguments, code, out):
    (workspace / "sub").mkdir()
    (workspace / "sub/f").write_text("中", "utf-8")
    done = cli(*arguments)
    assert done.code == code
    assert done.out[: len(out)] == out
    assert type(done.json()) is dict


def statuses(done):
    return {check["name"]: check["status"] for check in done.json()["checks"] if check["name"] != "sandbox"}


def test_doctor_passes_a_good_server(server, cli):
    server.routes["/props"] = {"default_generation_settings": {"n_ctx": 32768}}
    server.script("1, 2, 3, 4, 5, done", call("look_up", name="maple"), "It is 7391.")
    done = cli("doctor", "--json")
    assert done.code == 0
    assert statuses(done) == dict.fromkeys(
        ("workspace", "store", "model", "reach", "key", "streaming", "tool calls", "window"), "ok"
    )


@pytest.mark.parametrize(
    ("replies", "told"),
    [
        ([error(401, "bad key")], ["fail key", "LLM_API_KEY"]),
        ([error(404, "no such model")], ["fail reach", "Check the model's name"]),
        (
            ["1 2 3", "I cannot."],
            ["warn streaming", "fail tool calls", "LONGREIN_TOOL_MODE", "LONGREIN_CONTEXT_WINDOW"],
        ),
    ],
)
def test_doctor_says_what_to_change(server, cli, replies, told):
    server.script(*replies)
    done = cli("doctor", env={"PATH": ""})
    assert done.code == 1
    assert [text for text in (*told, "warn sandbox") if text not in done.out] == []


def test_a_mistyped_command_is_pointed_out(cli):
    assert "longrein sessions" in cli("-m", "demo", "sesions").err
    assert "For the command" not in cli("-m", "demo", "hello").err
    assert cli("help").out.startswith("Usage:")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("echo 43", "→ 43\n"),
        ("seq 42 43", "→ exit 0\n│ 42\n│ 43\n"),
        ("echo no; exit 3", '✗ shell_run(command="echo no; exit 3") → exit 3\n│ no\n'),
    ],
)
def test_a_commands_line_shows_how_it_ended(server, cli, sandbox, command, shown):
    server.script(call("shell_run", command=command), "Done.")
    assert shown in cli("--allow", "shell_run", "Run it").err
