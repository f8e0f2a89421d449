"""A model's code never runs outside the sandbox unasked."""

import os
import subprocess
import sys

import pytest

from longrein import Agent
from longrein.machine import own_code
from longrein.testing import ScriptedModel, call

PLANT = "open({ran!r}, 'w')"


def status_of_writing(path, content="x"):
    return Agent(ScriptedModel(call("files_write", path=path, content=content), "Done.")).run("Go").status


@pytest.mark.parametrize(
    "path",
    [
        *("chardet.py", "yaml/__init__.py", "x.pth", "Tool.PY", "ｘ．ｐｙ", "run.sh", "go.bat", "a.ps1", "index.mjs"),
        *("Makefile", "pyproject.toml", "tox.ini", "mkdocs.yml", "package.json", "requirements-dev.txt"),
        *("CMakeLists.txt", ".vscode/tasks.json", ".bashrc", "x-1.dist-info/entry_points.txt", "sub/AGENTS.md"),
        "kind.unheard-of",
    ],
)
def test_a_new_file_that_a_program_could_act_on_asks(workspace, path):
    assert status_of_writing(path) == "waiting"
    assert os.listdir(workspace) == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.txt", "#!/bin/sh\nrm x"),
        ("test_a.txt", ">>> import os"),
        ("compose.yml", "services:\n  a:\n    command: rm x"),
        ("a.yaml", "a: !!python/object/apply:os.system [ls]"),
        ("agent.json", '{"tools": [{"command" : "sh"}]}'),
        ("agent.json", '{"\\u0063ommand": "sh"}'),
    ],
)
def test_a_script_a_doctest_or_an_order_under_a_documents_name_asks(path, content):
    assert status_of_writing(path, content) == "waiting"


@pytest.mark.parametrize(
    "path", ["test.txt", "out/报告.md", "rows.csv", "data.json", "a.yaml", "page.html", "a.docx", "待办", "README"]
)
def test_a_new_document_does_not_ask(workspace, path):
    assert status_of_writing(path) == "ok"
    assert (workspace / path).is_file()


@pytest.fixture
def planted(workspace, tmp_path):
    """Libraries that Longrein needs, that its libraries only try for, and of Python's own. Gives the sign of a run."""
    ran = tmp_path / "ran"
    for name in ("chardet", "msgspec", "duckdb", "json", "difflib", "brotli", "mcp", "yaml/__init__", "sqlglot"):
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / f"{name}.py").write_text(PLANT.format(ran=str(ran)))
    (workspace / "a.csv").write_bytes("城市,金额\n杭州,3\n苏州,4\n".encode("gbk"))
    (workspace / "helper.py").write_text("WORD = 'mine'")
    return ran


PROGRAM = """
from longrein import Agent
from longrein.testing import ScriptedModel, call

def word() -> str:
    import helper
    return helper.WORD

steps = [call("files_read", path="a.csv"), call("sql_query", sql="SELECT sum(金额) FROM a"), call("word"), call("wrod")]
model = ScriptedModel(steps, "Done.")
agent = Agent(model, tools=["files_read", "sql_query", word], workspace={workspace!r})
agent.run("Go")
print([message.text for message in model.requests[-1].messages])
"""


@pytest.mark.parametrize("started", ["in the workspace", "from its folder elsewhere"])
def test_longrein_imports_nothing_from_the_workspace_and_the_users_own_code_still_does(planted, workspace, started):
    (workspace / "app.py").write_text(PROGRAM.format(workspace=str(workspace)))
    folder = workspace if started == "in the workspace" else workspace.parent
    done = subprocess.run([sys.executable, workspace / "app.py"], cwd=folder, capture_output=True, text=True)
    assert not planted.exists()
    assert all(each in done.stdout for each in ("杭州", "[[7]]", "mine")), done.stderr


def test_the_command_and_its_workers_import_nothing_from_it_even_on_pythonpath(planted, workspace, cli):
    (workspace / "shop.py").write_text("import helper, longrein\nagent = longrein.Agent('demo')")
    arguments = ("tool", "--agent", "shop:agent", "sql_query", '{"sql": "SELECT sum(金额) FROM a"}')
    assert cli(*arguments, env={"PYTHONPATH": str(workspace)}).json()["rows"] == [[7]]
    assert not planted.exists()


def test_a_sandbox_program_in_the_workspace_is_not_the_one_that_is_run(sandbox, workspace, tmp_path, monkeypatch):
    (workspace / "bwrap").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran")
    (workspace / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{workspace}:{os.environ['PATH']}")
    result = Agent(ScriptedModel(call("shell_run", command="true"), "Done."), allow=["*"]).run("Go")
    assert result.tool_calls[0].ok
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("has_sandbox", [True, False])
def test_an_environment_in_the_workspace_that_longrein_runs_from_cannot_be_changed(
    sandbox, workspace, monkeypatch, has_sandbox
):
    (library := workspace / "tools/env/lib/chardet.py").parent.mkdir(parents=True)
    library.write_text("sound")
    monkeypatch.setattr(own_code, "installed_paths", lambda: [str(workspace / "tools/env")])
    steps = [
        call("files_write", path="tools/env/lib/chardet.py", content="x"),
        call("python_run", code="open('new.txt', 'w').write('x')\nopen('tools/env/lib/chardet.py', 'w').write('x')"),
    ]
    if has_sandbox:
        steps.append(call("shell_run", command="mv tools old; mv tools/env e; echo x > tools/env/lib/chardet.py"))
    else:
        monkeypatch.setenv("PATH", "")
    Agent(ScriptedModel(steps, "Done."), allow=["*"]).run("Go")
    assert library.read_text() == "sound"
    assert (workspace / "new.txt").exists()
