import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from scripted_server import Raw, error
from waiting import eventually


def feed(*titles, encoding="utf-8"):
    item = "<item><title>{0}</title><link>/posts/{1}?utm_source=x</link><description>{2}</description></item>"
    items = "".join(item.format(title, len(title), "&lt;p&gt;A long story. " * 9) for title in titles)
    text = f'<?xml version="1.0" encoding="{encoding}"?><rss><channel><title>News</title>{items}</channel></rss>'
    return Raw([text.encode(encoding)])


def filed(body):
    title = body["messages"][1]["content"].partition("\n")[0].removeprefix("Title: ")
    return json.dumps({"summary": f"About {title}", "category": "skip" if "Advert" in title else "Tech"})


@pytest.fixture
def site(make_server, server):
    server.script(then=filed)
    site = make_server()
    site.routes["/feed"] = feed("Chips", "新款电池", "Advert now", encoding="gbk")
    return site


def test_a_digest_files_links_lists_failures_and_repeats_nothing(cli, server, site, workspace):
    (workspace / "my notes.md").write_text("# Meeting\nWe met.")
    (workspace / "list").write_text(f"# mine\n{site.origin}/feed\n{site.origin}/gone\n.\n")
    cli("digest", "--teach", "Skip adverts")
    cli("memory", "add", "摘要里把电池归到能源")
    (workspace / "list").rename(workspace.parent / "list")
    first = cli("digest", "--sources", "../list")
    report = Path(first.out.strip()).read_text("utf-8")
    assert first.code == 0
    assert Path(first.out.strip()).name == f"{date.today()}.md"
    assert "[4/4]" in first.err
    assert (
        f"## Tech\n\n- **[Chips]({site.origin}/posts/5?utm_source=x)** (News)  \n  About Chips\n- **[新款电池]"
        in report
    )
    assert "[Meeting](../my%20notes.md)" in report
    assert "About Advert" not in report
    assert "HTTP 404" in report
    assert "- Skip adverts\n- 摘要里把电池归到能源" in server.requests[0]["messages"][0]["content"]
    assert "tools" not in server.requests[0]

    again = cli("digest", "--sources", "../list")
    assert again.code == 0
    assert again.out == ""
    assert len(server.requests) == 4
    site.routes["/feed"] = feed("Chips", "A later one")
    later = cli("digest", "--sources", "../list", "--json").json()
    assert later["items"] == 1
    assert later["report"][-5:] == "-2.md"
    assert Path(first.out.strip()).read_text("utf-8") == report


def test_a_killed_digest_goes_on_without_redoing_finished_items(cli, server, site):
    server.script(filed, lambda _: server.hang())
    with subprocess.Popen([sys.executable, "-m", "longrein", "digest", f"{site.origin}/feed"]) as process:
        eventually(lambda: len(server.requests) == 2)
        assert "in use" in cli("digest", f"{site.origin}/feed").err
        process.kill()
    assert cli("digest", f"{site.origin}/feed", "--json").json()["items"] == 3
    assert len(server.requests) == 4


def test_an_item_that_fails_is_listed_and_tried_again(cli, server, site):
    server.script(error(400, "nope"))
    first, second = (cli("digest", f"{site.origin}/feed", "--json").json() for _ in range(2))
    assert list(first["failures"]) == ["Chips"]
    assert first["items"] == 2
    assert second["items"] == 1


def test_text_from_a_source_or_a_model_stays_text(cli, server, site):
    server.script(json.dumps({"summary": "![x](https://a.example/p) <img src=x>\n# Big", "category": "<b>"}))
    site.routes["/feed"] = Raw([b"<rss><item><title>a](b) *c*</title><link>javascript:x</link></item></rss>"])
    html = MarkdownIt().render(Path(cli("digest", f"{site.origin}/feed").out.strip()).read_text())
    assert [tag for tag in ("<img", "<a ", "<b>", "<em>", "<h1>Big") if tag in html] == []


def test_when_every_source_fails_the_exit_code_says_so(cli, site):
    assert cli("digest", f"{site.origin}/gone", "../outside.txt").code == 1
    assert cli("digest").code == 2


def test_refused_items_block_no_others_and_a_filled_in_schema_is_an_answer(cli, server, site):
    site.routes["/feed"] = feed("a", "bb", "ccc", "dddd")
    server.script(*[error(400)] * 3, json.dumps({"type": "object", "properties": {"summary": "S", "category": "C"}}))
    assert cli("digest", f"{site.origin}/feed", "--json").json()["items"] == 1


def test_a_folder_gives_neither_private_files_nor_reports_and_the_chat_stays_the_latest(cli, server, site, workspace):
    (workspace / "pay.md").write_text("MARKER")
    (workspace / "note.md").write_text("On the <feed> element")
    chat = cli("Hi", "--json").json()["session_id"]
    counts = [cli("digest", ".", "--out", ".", "--private", "pay.md", "--json").json()["items"] for _ in range(2)]
    assert counts == [1, 0]
    assert "MARKER" not in str(server.requests)
    assert cli("-c", "More", "--json").json()["session_id"] == chat
