"""An extraction as a run: its three doors, its table, its limits, and what it keeps."""

import asyncio
import csv
import json
import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
from clerk import clerk, invoices, parts_of
from scripted_server import Say, call, error
from waiting import eventually

from longrein import Agent, ConfigError, Limits
from longrein import events as ev
from longrein.guards import retry
from longrein.kits.extraction import listing
from longrein.testing import ScriptedModel

FIELDS = ["seller:text:Who sold it", "fee:number:What it cost"]
FLAGS = [word for field in FIELDS for word in ("--field", field)]


@dataclass
class Invoice:
    seller: Annotated[str, "Who sold it"]
    fee: Annotated[Decimal | None, "What it cost"]


@pytest.fixture
def folder(workspace, server):
    invoices(workspace / "in", 3)
    server.script(then=clerk)
    return workspace / "in"


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.001)


def table_in(file):
    with file.open(encoding="utf-8-sig", newline="") as opened:
        return list(csv.reader(opened))


def test_the_command_makes_a_table_that_sql_can_sum_and_undo_can_take_back(cli, folder, workspace, server, use):
    done = cli("extract", "in", *FLAGS, "--out", "fees.csv")
    assert (done.code, done.out.strip()) == (0, str(workspace / "fees.csv"))
    assert "Reading 3 files" in done.err and "Read 3 of 3 files" in done.err
    rows = [[f"in/{n}.txt", f"Firm {n}", f"{n}00.50"] for n in (1, 2, 3)]
    assert table_in(workspace / "fees.csv") == [["file", "seller", "fee"], *rows]
    assert use("sql_query", sql="SELECT sum(fee) FROM fees")["rows"] == [[Decimal("601.50")]]
    assert all(parts_of(body)[0].count("Firm") == 1 for body in server.requests)

    again = cli("extract", "in", "--field", FIELDS[1], "--out", "fees.csv")
    assert "earlier run: 3" in again.err and len(server.requests) == 3
    assert table_in(workspace / "fees.csv")[0] == ["file", "fee"]
    cli("undo")
    assert table_in(workspace / "fees.csv")[1:] == rows


def test_a_workbook_has_typed_cells_and_sources_and_no_formula(folder, workspace, use):
    import openpyxl

    (folder / "=4.txt").write_text("seller: =HYPERLINK(A1)\nfee: -7\nday: 9 March 2026\n")
    for out in ("t.xlsx", "u.csv"):
        Agent().extract("in", schema(seller="string", fee="number", day="date"), out=out)
    book = openpyxl.load_workbook(workspace / "t.xlsx")
    assert book.sheetnames == ["Table", "Sources"]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    _, seller, fee, day = next(row for row in book["Table"].values if "=4" in row[0])
    assert (seller, fee, day.date()) == ("=HYPERLINK(A1)", -7, date(2026, 3, 9))
    assert ("in/1.txt", 2, "fee", 100.5, "line 3", "fee: 100.50", None) in book["Sources"].values
    assert ["in/=4.txt", "'=HYPERLINK(A1)", "-7", "2026-03-09"] in table_in(workspace / "u.csv")
    assert use("sql_query", sql="SELECT count(*), sum(fee) FROM 't.xlsx'")["rows"] == [[4, Decimal("594.5")]]


def schema(**kinds):
    forms = {
        name: {"type": "string", "format": "date"} if kind == "date" else {"type": kind} for name, kind in kinds.items()
    }
    return {"type": "object", "properties": forms}


def test_sql_takes_no_file_for_a_total_however_it_is_named_or_adds_up(workspace, server, use):
    server.script(then=clerk)
    for name, fee in {"a": 100, "b": 200, "c": 300, "total": 600, "合计": 1200}.items():
        (workspace / f"{name}.txt").write_text(f"fee: {fee}\n" + (f"seller: {name}" if fee < 300 else ""))
    (workspace / "z.bin").write_bytes(bytes(range(256)))
    for out in ("t.csv", "t.xlsx"):
        Agent().extract(["*.txt", "z.bin"], schema(seller="string", fee="number"), out=out)
        assert use("sql_query", sql=f"SELECT count(*), sum(fee) FROM '{out}'")["rows"] == [[6, 2400]]


def test_without_a_file_the_table_is_printed(cli, folder):
    assert cli("extract", "in/1.txt", *FLAGS).out.splitlines() == ["file,seller,fee", "in/1.txt,Firm 1,100.50"]
    printed = json.loads(cli("extract", "in", *FLAGS, "--json").out)
    assert (printed["status"], printed["files"], printed["unread"]) == ("ok", 3, 0)
    cell = {"value": 200.5, "path": "in/2.txt", "where": "line 3", "quote": "fee: 200.50"}
    assert printed["rows"][1]["cells"]["fee"] == cell
    by_hand = cli("tool", "docs_extract", json.dumps({"paths": ["in"], "fields": FIELDS}))
    assert "in/3.txt | Firm 3 | 300.50" in json.loads(by_hand.out)["result"]


def test_with_no_field_the_model_proposes_some_once(cli, folder, server):
    proposed = [{"name": "fee", "type": "number", "description": "Cost"}, {"name": "file", "type": "text"}]
    server.script(json.dumps({"fields": proposed}))
    assert [cli("extract", "in").out.splitlines()[:2] for _ in range(2)] == [["file,fee", "in/1.txt,100.50"]] * 2
    assert len(server.requests) == 4


def test_no_file_drops_out(folder, workspace, server, quick_retries):
    invoices(folder / "deeper", 4, start=9)
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    (folder / "empty.txt").touch()
    (folder / "server.key").write_text("seller: secret")
    (folder / "gone.txt").symlink_to("nowhere")
    (folder / "outside.txt").symlink_to(sys.executable)
    (folder / "linked").symlink_to("deeper")
    os.mkfifo(folder / "pipe")
    for litter in (".DS_Store", "~$open.docx", "Thumbs.db"):
        (folder / litter).write_text("x")
    failures = {"Firm 9\n": error(500, "boom"), "Firm 10": "I cannot.", "Firm 11": Say("{", finish="length")}
    server.script(
        then=lambda body: next((r for t, r in failures.items() if t in parts_of(body)[0]), None) or clerk(body)
    )
    found = Agent().extract("in", Invoice, out="in/table.csv")
    reasons = {row.path.removeprefix("in/"): row.problem for row in found if row.value is None}
    wanted = {
        "broken.pdf": "damaged",
        "deeper/9.txt": "boom",
        "deeper/10.txt": "did not fill",
        "deeper/11.txt": "cut off",
    }
    wanted |= {
        "empty.txt": "no text",
        "gone.txt": "broken link",
        "linked": "link to a folder",
        "outside.txt": "outside",
    }
    wanted |= {"pipe": "no ordinary file", "server.key": "secret"}
    assert list(reasons) == list(wanted) and all(wanted[name] in reasons[name] for name in wanted), reasons
    assert found.result.status == "ok" and "Read 4 of 14 files" in found.result.answer
    header, *rows = table_in(folder / "table.csv")
    assert header[-1] == "notes" and sum(row[-1].startswith("Not read") for row in rows) == 10
    assert len(Agent().extract("in", Invoice, out="in/table.csv")) == 14


def test_amounts_in_several_currencies_are_not_passed_off_as_one(workspace, server):
    server.script(then=clerk)
    for name, fee in {"a": "¥100", "b": "壹佰元"}.items():
        (workspace / f"{name}.txt").write_text(f"fee: {fee}")
    assert "currencies" not in Agent().extract("*.txt", schema(fee="number")).result.answer
    (workspace / "c.txt").write_text("fee: €100")
    assert (
        "fee is in several currencies (CNY, EUR)"
        in Agent().extract("*.txt", schema(fee="number"), out="t.csv").result.answer
    )
    assert table_in(workspace / "t.csv")[-1] == ["c.txt", "100", "fee: EUR."]


def test_a_type_gives_the_fields_and_gets_the_values(workspace, server):
    class Terms(pydantic.BaseModel):
        ends: date | None = pydantic.Field(description="When it ends")
        fee: Decimal
        months: int
        opens: Literal["9:00", "10:00"] | None
        renews: bool = False
        signers: list[str]

    (workspace / "a.txt").write_text("Ends 9 March 2026, after twelve months. Fee 0.10. We open at nine.")
    (workspace / "b.txt").write_text("Nothing.")
    said = {
        "ends": "9 March 2026",
        "fee": "0.10",
        "months": "twelve",
        "opens": {"quote": "open at nine", "value": "9:00"},
    }
    server.script(then=json.dumps(said))
    told = []
    first, second = asyncio.run(Agent(tools=[]).aextract([workspace / "a.txt", "b.txt"], Terms, progress=told.append))
    assert first.value == Terms(ends=date(2026, 3, 9), fee=Decimal("0.10"), months=12, opens="9:00", signers=[])
    assert (first.cells["opens"].path, first.cells["opens"].quote) == ("a.txt", "We open at nine.")
    assert second.value is None and "do not fit the type: fee" in second.problem
    assert "- ends (date): When it ends" in server.requests[0]["messages"][-1]["content"]
    assert [(each.done, each.total) for each in (told[0], told[-1])] == [(0, 2), (2, 2)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere", *FLAGS], "no file or folder nowhere"),
        (["..", *FLAGS], "outside"),
        (["in/*.pdf", *FLAGS], "no file to read"),
        (["in", "--field", "fee:money"], "text, number, date"),
        (["in", "--field", "a", "--field", "A:date"], "already has a column"),
        (["in", *FLAGS, "--out", "t.pdf"], ".csv or .xlsx"),
        (["own.csv", *FLAGS, "--out", "own.csv"], "cannot replace it"),
    ],
)
def test_a_mistake_is_named_before_anything_is_asked(cli, folder, workspace, server, arguments, cause):
    (workspace / "own.csv").write_text("a,b")
    done = cli("extract", *arguments)
    assert (done.code, server.requests) == (2, []) and cause in done.err


def test_too_many_files_and_a_type_that_is_no_row_are_refused(folder, monkeypatch):
    for kind in (list[Invoice], str, schema(address="object")):
        with pytest.raises(ConfigError, match="must be a"):
            Agent().extract("in", kind)
    monkeypatch.setattr(listing, "MOST_FILES", 2)
    with pytest.raises(ConfigError, match="over 2 files"):
        Agent().extract("in", Invoice)


def test_only_what_is_new_is_asked(folder, server):
    agent = Agent()

    def asked(*arguments, by=agent, **options):
        before = len(server.requests)
        assert all(row.value for row in by.extract("in", *arguments, **options))
        return [parts_of(body)[1] for body in server.requests[before:]]

    first = agent.extract("in", schema(fee="number")).result
    (folder / "1.txt").rename(folder / "renamed.txt")
    assert asked(schema(fee="number")) == []
    assert asked(schema(fee="number", seller="string")) == [["seller"]] * 3
    (folder / "2.txt").write_text("fee: 5")
    assert asked(schema(fee="number")) == [["fee"]]
    for others in ({"fresh": True}, {"user": "bo"}, {"by": Agent("another")}):
        assert len(asked(schema(fee="number"), **others)) == 3
    for session in agent.sessions():
        agent.delete_session(session.id)
    assert first.status == "ok" and len(asked(schema(fee="number"))) == 3


def test_a_model_asks_every_file_and_sums_with_sql(folder, workspace, server):
    def reply(body):
        if "tools" not in body:
            return clerk(body)
        steps = [
            call("docs_extract", paths=["in"], fields=FIELDS, out="t.csv"),
            call("sql_query", sql="SELECT sum(fee) FROM t"),
        ]
        return [*steps, "They come to 601.50."][sum(message["role"] == "tool" for message in body["messages"])]

    server.script(then=reply)
    agent = Agent()
    result = agent.run("What do the invoices come to?", limits=Limits(max_steps=3))
    assert (result.status, result.unsupported, result.usage.total_tokens) == ("ok", (), 6 * 110)
    assert "sql_query" in [tool["function"]["name"] for tool in server.requests[-1]["tools"]]
    assert "Invoice" not in json.dumps(server.requests[-1]["messages"][2:])
    assert agent.run("Again").approvals[0].title == "Replace t.csv with a table of these files"


def test_time_and_steps_hold_for_each_file_and_not_for_the_whole(folder, server, monkeypatch):
    monkeypatch.setenv("LONGREIN_AT_ONCE", "1")
    invoices(folder, 5)

    def reply(body):
        if "tools" in body:
            return "Done." if server.results() else call("docs_extract", paths=["in"], fields=FIELDS)
        if "Firm 1" in parts_of(body)[0]:
            server.hang()
        return "No." if "Firm 2" in parts_of(body)[0] else clerk(body)

    server.script(then=reply)
    assert Agent(limits=Limits(max_seconds=2, tool_timeout=0.5)).run("Read them").answer == "Done."
    assert "in/1.txt: Not read: the limit of 2 seconds" in server.results()[0] and "Firm 5" in server.results()[0]
    assert "limit of 1 step" in Agent().extract("in/2.txt", Invoice, limits=Limits(max_steps=1)).rows[0].problem


def test_money_holds_for_the_whole_and_is_estimated_beforehand(cli, folder, workspace, server):
    invoices(folder, 30)
    price = {"PRICE_IN": "100", "PRICE_OUT": "100"}
    done = cli("extract", "in", *FLAGS, "--out", "t.csv", "--max-cost", "0.1", env=price)
    assert done.code == 3 and "Reading 30 files" in done.err and "will stop at the budget" in done.err
    assert len(server.requests) == 10  # each costs $0.011
    assert sum("budget" in row[-1] for row in table_in(workspace / "t.csv")) == 20
    assert cli("extract", "in", *FLAGS, "--out", "t.csv", env=price).code == 0
    assert len(server.requests) == 30


def test_a_private_file_reaches_only_a_local_model_and_makes_the_table_private(folder, workspace):
    def copying(name, is_local):
        model = ScriptedModel(*[lambda request: clerk({"messages": [{"content": request.messages[-1].text}]})] * 9)
        model.name, model.is_local = name, is_local
        return model

    hosted, own = copying("hosted", False), copying("own", True)
    found = Agent(hosted, fallback=[], private=["in/2.txt"]).extract("in", Invoice)
    assert [bool(row.value) for row in found] == [True, False, True] and "private" in found.rows[1].problem
    for out in ("first.csv", "from what was kept.csv"):
        found = Agent(hosted, fallback=[own], private=["in/2.txt"]).extract("in", Invoice, out=out)
        assert all(row.value for row in found) and any(out in warning for warning in found.result.warnings)
    assert ["Firm 2" in each.messages[-1].text for each in hosted.requests + own.requests] == [False, False, True]


def test_no_key_in_a_file_reaches_the_model(workspace, server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "own-0123456789abcdef")
    (workspace / "a.txt").write_text("seller: own-0123456789abcdef\ntoken ghp_" + "a1B2" * 9)
    server.script(then=clerk)
    Agent().extract("a.txt", Invoice)
    assert "0123456789abcdef" not in json.dumps(server.requests) and "a1B2" not in json.dumps(server.requests)


def test_calls_run_side_by_side_and_back_off_together(folder, server):
    invoices(folder, 40)
    together, lock, under_way, refused_at, times = threading.Barrier(16), threading.Lock(), [], [], []

    def reply(body):
        with lock:
            times.append(time.monotonic())
            is_first_wave = len(times) <= 16
            under_way.append(body)
            is_too_many = len(under_way) > 2
        if is_first_wave:
            together.wait(30)
            refused_at.append(time.monotonic())
        time.sleep(0.01)
        under_way.remove(body)
        if is_first_wave or is_too_many:
            return error(429, "slow down", {"retry-after-ms": "500" if is_first_wave else "20"})
        return clerk(body)

    server.script(then=reply)
    found = Agent().extract("in", Invoice)
    assert [row.value.seller for row in found] == [f"Firm {number}" for number in range(1, 41)]
    assert times[16] >= min(refused_at) + 0.5 and len(times) < 16 + 40 + 30
    assert any("too many requests" in warning for warning in found.result.warnings)


@pytest.mark.parametrize("failure", [error(401, "bad key"), error(503, "down"), error(429, "busy")])
def test_a_model_that_cannot_be_used_is_given_up_on_and_an_earlier_table_stays(
    folder, workspace, server, failure, quick_retries
):
    invoices(folder, 100)
    (workspace / "t.csv").write_text("earlier")
    server.script(then=failure)
    found = Agent().extract("in", Invoice, out="t.csv")
    assert found.result.status == "failed" and "model cannot be used" in found.result.error
    assert len(found) == 100 and len({parts_of(body)[0] for body in server.requests}) < 40
    assert (workspace / "t.csv").read_text() == "earlier"


def test_it_can_be_cancelled_and_keeps_no_other_run_from_the_files(folder, workspace, server):
    server.script(then=lambda body: server.hang() if "Firm 2" in parts_of(body)[0] else clerk(body))
    agent, seen = Agent(), []

    def meanwhile(event):
        if not seen:
            seen.append(event)
            eventually(lambda: len(server.requests) == 3)
            server.script(call("files_write", path="note.txt", content="x"), "Written.")
            assert agent.run("Write a note").status == "ok"
            agent.cancel(event.run_id)

    found = agent.extract("in", Invoice, out="t.csv", progress=meanwhile)
    assert found.result.status == "cancelled" and not (workspace / "t.csv").exists()
    server.script(then=clerk)
    assert all(row.value for row in agent.extract("in", Invoice)) and len(server.requests) == 3 + 2 + 1


def test_a_table_that_the_user_changes_meanwhile_is_left_alone(folder, workspace, server):
    server.script(then=lambda body: (workspace / "t.csv").write_text("mine") and clerk(body))
    assert "left alone" in Agent().extract("in", Invoice, out="t.csv").result.error
    assert (workspace / "t.csv").read_text() == "mine"


@pytest.mark.parametrize("how", [["resume"], ["extract", "in", *FLAGS, "--out", "t.csv"]])
def test_after_a_kill_it_goes_on_where_it_was(cli, folder, workspace, server, how):
    invoices(folder, 6)
    server.script(clerk, clerk, clerk, lambda _: server.hang())
    command = [sys.executable, "-m", "longrein", "extract", "in", *FLAGS, "--out", "t.csv", "--at-once", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: len(server.requests) == 4)
        process.kill()
    assert cli(*how).code == 0
    assert [row[1] for row in table_in(workspace / "t.csv")[1:]] == [f"Firm {number}" for number in range(1, 7)]
    assert len(server.requests) == 7


def test_the_trace_has_each_files_question(cli, folder):
    agent = Agent()
    result = agent.extract("in", Invoice).result
    started = [event.task for event in agent.events(result.session_id) if isinstance(event, ev.ChildStarted)]
    assert sorted(started) == ["in/1.txt", "in/2.txt", "in/3.txt"]
    assert "in/2.txt" in cli("trace", result.run_id).out
    assert [each.id for each in agent.sessions()] == [result.session_id]


def test_a_pattern_matches_as_in_a_shell(folder):
    invoices(folder / "old", 1)
    found = {each: len(Agent().extract(each, Invoice)) for each in ("in/*.TXT", "in/**/*.txt", "**/old/**/?.txt", "i*")}
    assert list(found.values()) == [3, 4, 1, 4]
