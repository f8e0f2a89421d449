"""Searching documents by question, the index behind that, citations, and writing documents."""

import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from email.message import EmailMessage

import docx
import pytest

from longrein import Agent, ToolError
from longrein.core import events as ev
from longrein.formats.document import Block, Document, row
from longrein.formats.passages import passages_of
from longrein.kits import documents
from longrein.kits.documents import upkeep
from longrein.testing import ScriptedModel, call

LEASE = "# 租赁合同\n\n## 押金\n\n押金为两个月租金，共计 9600 元，退房后十日内退还。\n\n## 宠物\n\n不得饲养大型犬。\n"
TRAVEL = "# Travel\n\nHotels are refunded up to 140 euros a night. Taxis need a receipt.\n"


@pytest.fixture(autouse=True)
def office(workspace):
    (workspace / "合同").mkdir()
    (workspace / "合同/租赁.md").write_text(LEASE, "utf-8")
    (workspace / "travel.md").write_text(TRAVEL)


def paths(found):
    return [passage["path"] for passage in found["passages"]]


def index_folder(tmp_path):
    [folder] = (tmp_path / "home/data-cache").glob("index-*")
    return folder


def test_a_whole_question_finds_its_passage_with_place_and_heading(use):
    best = use("docs_search", query="请问退房的时候押金多久能退？")["passages"][0]
    assert best["path"] == "合同/租赁.md"
    assert best["where"] == "lines 1-5"
    assert best["heading"] == "租赁合同 › 押金"
    assert "9600" in best["text"]
    assert "大型犬" not in best["text"]


@pytest.mark.parametrize(
    "query", ["What is the refund for a hotel?", "ＨＯＴＥＬＳ", "hotel 能报销多少", 'taxi" OR (NEAR *']
)
def test_wording_width_case_and_signs_do_not_matter(use, query):
    assert paths(use("docs_search", query=query, limit=1)) == ["travel.md"]


def test_a_radical_is_found_as_the_character_that_it_looks_like(use, workspace):
    (workspace / "a.txt").write_text("部\u2ed4经理\u2ed3期出差", "utf-8")
    assert paths(use("docs_search", query="部门 长期", limit=1)) == ["a.txt"]
    assert use("files_search", query="部门").startswith("a.txt:1:")


def test_a_document_that_the_best_passage_names_comes_along(use, workspace):
    (workspace / "Harbour Office.md").write_text("It opens at nine.")
    (workspace / "keys.md").write_text("Spare keys are kept at the Harbour Office.")
    assert paths(use("docs_search", query="Where are spare keys?", limit=2)) == ["keys.md", "Harbour Office.md"]


def test_the_index_follows_changes_renames_and_deletions(use, workspace, monkeypatch):
    use("docs_search", query="hotels")
    read, really_read = [], upkeep._read
    monkeypatch.setattr(upkeep, "_read", lambda file, *rest: read.append(file.path) or really_read(file, *rest))
    before = (workspace / "travel.md").stat()
    (workspace / "travel.md").write_text(TRAVEL.replace("140", "160"))
    os.utime(workspace / "travel.md", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "160 euros" in use("docs_search", query="hotels")["passages"][0]["text"]
    (workspace / "合同").rename(workspace / "旧合同")
    assert paths(use("docs_search", query="大型犬")) == ["旧合同/租赁.md"]
    (workspace / "travel.md").unlink()
    assert paths(use("docs_search", query="hotels")) == []
    assert read == ["travel.md"]


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda folder: (folder / "index.db").write_bytes(b"junk" * 999)])
def test_a_deleted_or_damaged_index_is_made_anew(use, tmp_path, harm):
    use("docs_search", query="hotels")
    harm(index_folder(tmp_path))
    assert paths(use("docs_search", query="hotels")) == ["travel.md"]


def test_a_kill_and_two_processes_at_once_leave_each_passage_once(cli, workspace, tmp_path):
    for number in range(1500):
        (workspace / f"note-{number}.txt").write_text(f"Parcel {number} went out. " * 20)
    command = [sys.executable, "-m", "longrein", "index", "--json"]
    with subprocess.Popen(command) as killed:
        while not list(tmp_path.glob("home/data-cache/index-*/index.db-wal")) and killed.poll() is None:
            time.sleep(0.01)
        killed.kill()
    both = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for process in both:
        assert json.loads(process.communicate()[0]) == {"files": 1502, "passages": 1503, "unread": []}


def test_a_question_that_cannot_wait_says_how_much_is_indexed(use, monkeypatch):
    monkeypatch.setattr(documents, "PATIENCE_SECONDS", 0)
    assert use("docs_search", query="hotels")["not_searched"][0].startswith("Only 0 of 2 files are indexed")


def test_what_cannot_be_read_is_named_everywhere_and_stops_nothing_else(use, cli, workspace):
    (workspace / "old.doc").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(600))
    (workspace / "broken.pdf").write_bytes(b"%PDF-1.4 and nothing more")
    with (workspace / "huge.pdf").open("wb") as file:
        file.truncate(300_000_000)
    found = use("docs_search", query="hotels")
    assert paths(found) == ["travel.md"]
    for told in (" ".join(found["not_searched"]), use("files_search", query="hotels"), cli("index").out):
        assert "old.doc: it is damaged" in told
        assert "huge.pdf: it is over 200 MB" in told
        assert "broken.pdf: " in told


def test_hidden_and_private_text_reaches_no_remote_model(use, workspace, tmp_path):
    (workspace / "secrets.yaml").write_text("hotels: MARKER")
    (tmp_path / "outside.md").write_text("hotels MARKER")
    (workspace / "link.md").symlink_to(tmp_path / "outside.md")
    (workspace / "pay.md").write_text("hotels MARKER")
    assert sorted(paths(use("docs_search", query="hotels"))) == ["pay.md", "travel.md"]
    model = ScriptedModel(call("docs_search", query="hotels"), "Done.")
    model.is_local = False
    Agent(model, private=["pay.md"]).run("Go")
    assert "140 euros" in model.requests[1].messages[-1].text
    assert "MARKER" not in model.requests[1].messages[-1].text


def test_a_private_passage_makes_a_local_models_session_private():
    agent = Agent(ScriptedModel(call("docs_search", query="hotels"), "Done."), private=["travel.md"])
    events = agent.events(agent.run("Go").session_id)
    assert [event.path for event in events if isinstance(event, ev.MarkedPrivate)] == ["travel.md"]


def test_a_mail_is_searched_with_its_attachments(use, workspace):
    mail = EmailMessage()
    mail["Subject"] = "报价"
    mail.set_content("请见附件。")
    mail.add_attachment("叉车每台 73000 元".encode("gbk"), "text", "plain", filename="报价单.txt")
    (workspace / "a.eml").write_bytes(bytes(mail))
    best = use("docs_search", query="叉车多少钱")["passages"][0]
    assert best["where"].startswith("attachment 报价单.txt")
    assert "73000" in best["text"]


def test_a_run_without_a_search_makes_no_index(tmp_path):
    Agent("demo").run("3+5")
    assert list(tmp_path.glob("home/data-cache/index-*")) == []


def test_a_long_table_keeps_its_header_and_no_passage_crosses_a_page():
    rows = [row(["item", "in", "out"], page=1), *(row([f"parcel {n}", "", "5"], page=1 + n // 90) for n in range(100))]
    passages = list(passages_of(Document([Block("Ledger", level=1, page=1), *rows])))
    assert all("| item | in | out |" in passage.text for passage in passages)
    assert sum(passage.text.count("parcel") for passage in passages) == 100
    assert passages[-1].where == "page 2"
    assert passages[-1].text.count("parcel") == 10


def answered(answer, step=None):
    step = step or call("docs_search", query="押金 宠物 hotels")
    return Agent(ScriptedModel(step, answer)).run("押金是多少？")


def test_the_result_cites_only_the_passage_behind_the_answer():
    assert answered("押金是 9600 元。").to_dict()["sources"] == [{"path": "合同/租赁.md", "where": "lines 1-5"}]
    assert answered("抱歉，文件里查不到相关规定。").sources == ()
    assert answered("140 euros.", call("files_read", path="travel.md")).sources[0].where == "lines 1-3"


@pytest.mark.parametrize(
    ("answer", "unsupported"),
    [
        ("合同写着“退房后十日内退还”。", ()),
        ("合同写着“押金为两个月租金……十日内退还”。", ()),
        ("合同写着“退房后立即退还”。", ("退房后立即退还",)),
        ('It says "taxis need a receipt".', ()),
        ('It says "taxis need no receipt".', ("taxis need no receipt",)),
    ],
)
def test_a_quotation_must_be_in_its_passage(answer, unsupported):
    assert answered(answer).unsupported == unsupported


@pytest.mark.parametrize("name", ["报告.docx", "报告.pptx"])
def test_markdown_makes_a_real_document_that_can_be_undone(use, workspace, name):
    agent = Agent(ScriptedModel(call("files_write", path=name, content="# 季度报告\n\n- 收入增长"), "Done."))
    result = agent.run("Go")
    assert zipfile.is_zipfile(workspace / name)
    assert "收入增长" in use("files_read", path=name)
    assert agent.undo(result.run_id).removed == (name,)


def test_a_picture_in_a_document_must_be_in_the_workspace(use):
    with pytest.raises(ToolError, match="outside the workspace"):
        use("files_write", path="a.docx", content="![x](../../photo.png)")


@pytest.mark.parametrize("name", ["a.ofd", "a.doc", "a.png"])
def test_text_is_not_written_under_a_binary_name(use, workspace, name):
    with pytest.raises(ToolError, match="not a text file"):
        use("files_write", path=name, content="text")
    assert not (workspace / name).exists()


def test_an_edit_of_a_word_file_shows_its_diff_keeps_the_format_and_can_be_undone(workspace):
    made = docx.Document()
    made.add_paragraph("单价为").add_run("80").bold = True
    made.save(workspace / "a.docx")
    before = (workspace / "a.docx").read_bytes()
    agent = Agent(ScriptedModel(call("files_edit", path="a.docx", old="单价为80", new="单价为95"), "Done."))
    [approval] = agent.run("Go").approvals
    assert approval.preview.endswith("-单价为80\n+单价为95")
    result = agent.decide(approval.id, "approve")
    assert [run.text for run in docx.Document(workspace / "a.docx").paragraphs[0].runs if run.bold] == ["95"]
    agent.undo(result.run_id)
    assert (workspace / "a.docx").read_bytes() == before
