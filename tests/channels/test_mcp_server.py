"""`longrein mcp`, through the official client."""

import asyncio
import os
import sys

from clerk import clerk
from mcp import Client, StdioServerParameters


def called(calls, *arguments):
    """The tools on offer, and each call's text and whether it failed. The calls are made at once."""

    async def talk():
        command = ["-m", "longrein", "mcp", *arguments]
        async with Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))) as client:
            tools = (await client.list_tools()).tools
            results = await asyncio.gather(*(client.call_tool(*each) for each in calls))
            return [tool.name for tool in tools], [(each.content[0].text, each.is_error) for each in results]

    return asyncio.run(talk())


def test_it_searches_reads_and_queries_with_no_model_set(workspace, cli):
    (workspace / "租约.md").write_text("The rent is 8200 a month. api_key = sk-a1B2c3D4e5F6g7H8i9J0")
    (workspace / "sales.csv").write_text("shop,amount\nNorth,5\nSouth,7\n")
    tools, [found, read, summed, extracted] = called(
        [
            ("docs_search", {"query": "rent"}),
            ("files_read", {"path": "租约.md"}),
            ("sql_query", {"sql": "SELECT sum(amount) FROM sales"}),
            ("docs_extract", {"paths": ["租约.md"], "fields": ["rent:number"]}),
        ]
    )
    assert {"files_list", "sql_schema", "docs_extract"} <= set(tools)
    assert not {"files_write", "shell_run", "routine"} & set(tools)
    assert ("租约.md" in found[0], "8200" in read[0], "sk-a1B2" in read[0], "12" in summed[0]) == (
        True,
        True,
        False,
        True,
    )
    assert (extracted[1], "model" in extracted[0]) == (True, True)
    assert "files_read" in cli("sessions").out
    assert "no earlier session" in cli("-c", "-m", "demo", "Hi").err


def test_it_keeps_every_bound(workspace, server):
    for name in ("pay.csv", "denied.txt", "asked.txt", ".env", "../outside.txt", "mine.csv"):
        (workspace / name).write_text("word\nmarmalade\n" if name != "mine.csv" else "a\n1\n")
    reads = [
        ("files_read", {"path": path}) for path in ("pay.csv", "denied.txt", "asked.txt", ".env", "../outside.txt")
    ]
    _, results = called(
        [
            *reads,
            ("sql_query", {"sql": "SELECT * FROM pay"}),
            ("sql_query", {"sql": "DELETE FROM mine"}),
            ("files_read", {"file": 3}),
            ("files_write", {"path": "a.txt", "content": "A"}),
            ("docs_extract", {"paths": ["."], "fields": ["word"], "out": "mine.csv"}),
        ],
        *("--private", "pay.csv", "--deny", "files_read(denied.txt)", "--ask", "files_read(asked.txt)"),
    )
    assert [is_error for _, is_error in results] == [True] * 10
    assert ("marmalade" in str(results), (workspace / "mine.csv").read_text()) == (False, "a\n1\n")


def test_it_extracts_with_the_model_that_is_set(workspace, server):
    server.script(then=clerk)
    for name, rent in (("a", 8200), ("b", 900)):
        (workspace / f"{name}.txt").write_text(f"rent: {rent}\n")
    _, [(text, is_error)] = called([("docs_extract", {"paths": ["."], "fields": ["rent:number"], "out": "rents.csv"})])
    assert not is_error, text
    assert (workspace / "rents.csv").read_text("utf-8-sig").split() == ["file,rent", "a.txt,8200", "b.txt,900"]
