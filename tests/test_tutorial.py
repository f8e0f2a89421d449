"""Types the tutorial's commands into a terminal, with a scripted model in place of the local one."""

import json
import os
import re
import sys
from pathlib import Path

import pexpect
import pytest
from scripted_server import call

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(os.environ.get("INSTALLED_LONGREIN", sys.executable)).parent
ENGLISH = {
    "page": "tutorial.md",
    "search": "hotel per night",
    "answer": "A hotel may cost up to 140 euros a night.",
    "sql": "SELECT sum(Amount) FROM expenses WHERE Team = 'Design'",
    "edit": {"path": "canteen.txt", "old": "Tea: 1.80", "new": "Tea: 2.10"},
    "item": "ink",
    "amounts": ("total", ["1,260.00", "88.50", "€415.25"], "bills", "1763.75"),
    "source": "Source: handbook.md",
}
CHINESE = {
    "page": "tutorial.zh.md",
    "search": "住宿每晚",
    "answer": "住宿每晚不超过 450 元。",
    "sql": "SELECT sum(金额) FROM 报销 WHERE 部门 = '设计部'",
    "edit": {"path": "食堂.txt", "old": "绿茶：8 元", "new": "绿茶：10 元"},
    "item": "墨盒",
    "amounts": ("金额", ["叁仟贰佰伍拾元伍角", "1.2万元", "600 元"], "票据", "15850.5"),
    "source": "Source: 员工手册.md",
}


@pytest.mark.parametrize("told", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_the_tutorial_does_what_it_says(server, told):
    install, *blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / told["page"]).read_text("utf-8"), re.DOTALL)
    assert "pip install" in install  # which scripts/check-package does, from a wheel and from git
    server.script(
        call("docs_search", query=told["search"]), told["answer"], call("sql_query", sql=told["sql"]), "Summed."
    )
    field, amounts, table, total = told["amounts"]

    def copy(body):
        return json.dumps({field: next(each for each in amounts if each in body["messages"][-1]["content"])})

    server.script(copy, copy, copy, call("sql_query", sql=f"SELECT sum({field}) FROM {table}"), "Summed.")
    server.script(call("files_edit", **told["edit"]), "Changed.", call("stock", item=told["item"]), "Counted.")
    Path.home().mkdir()
    env = os.environ | {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "TERM": "xterm", "PYTHONUTF8": "1"}
    script = "".join(blocks)
    shell = pexpect.spawn(
        "bash", ["-ec", script], cwd=ROOT, env=env, encoding="utf-8", timeout=120, dimensions=(50, 200)
    )
    shell.expect_exact("Allow?")
    before = shell.before
    shell.send("y\r")
    after = shell.read()
    assert shell.wait() == 0
    assert told["source"] in before
    assert "1749.75" in before and total in before
    assert "Left out as a total" in before
    assert after.index(told["edit"]["new"]) < after.index("Restored") < after.rindex(told["edit"]["old"])
    assert server.results() == ["17"]
