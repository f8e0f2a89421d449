import json
import re
import subprocess
import sys
from datetime import date
from html import escape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from scripted_server import Raw, error
from waiting import eventually

from longrein import Agent
from longrein.engine.agent import runner_of
from longrein.machine.homes import digest_of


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
    assert f"- **[Chips]({site.origin}/posts/5?utm_source=x)** (News)  \n  About Chips\n- **[新款电池]" in report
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


def entries(*items, name="News", before=""):
    """Each is a dict of an RSS item's tags."""
    tags = ("".join(f"<{tag}>{text}</{tag}>" for tag, text in each.items()) for each in items)
    body = "".join(f"<item>{each}</item>" for each in tags)
    return Raw([f'{before}<rss version="2.0"><channel><title>{name}</title>{body}</channel></rss>'.encode()])


@pytest.fixture
def digest(cli, server):
    """Gives the texts that the model was sent, and the report."""

    def run(*sources):
        server.requests.clear()
        report = cli("digest", *sources, "--json").json()["report"]
        return [each["messages"][1]["content"] for each in server.requests], report and Path(report).read_text("utf-8")

    return run


def test_an_entry_is_known_by_its_id(digest, site):
    monday, friday = ({"guid": day, "title": "Water cut", "link": "/status", "description": day} for day in "MF")
    site.routes["/feed"] = entries(monday)
    digest(f"{site.origin}/feed")
    site.routes["/feed"] = entries(
        friday, monday | {"title": "Water cut, corrected", "link": "/m"}, before="Warning: x<br>"
    )
    assert [text.split("\n")[1] for text in digest(f"{site.origin}/feed")[0]] == ["F"]
    site.routes["/feed"] = entries(*({"guid": "same", "title": title} for title in "ab"))
    assert [len(digest(f"{site.origin}/feed")[0]) for _ in range(2)] == [2, 0]
    for title in "cd":
        site.routes["/feed"] = entries({"guid": "same", "title": title})
        assert len(digest(f"{site.origin}/feed")[0]) == 1


def test_what_a_store_of_format_4_has_seen_stays_seen(digest, site):
    runner, former = runner_of(Agent()), digest_of(f"{site.origin.removeprefix('http://')}/status Water cut")
    runner.store.digested.add(runner.folder, "", [former], "", "", {})
    runner.store.digested.mark_reported(runner.folder, [former], "earlier.md")
    site.routes["/feed"] = entries(
        *({"guid": n, "title": "Water cut", "link": "/status", "description": n} for n in "FM")
    )
    assert [[text.split("\n")[1] for text in digest(f"{site.origin}/feed")[0]] for _ in range(2)] == [["F"], []]


def test_one_article_in_several_feeds_is_listed_once(digest, site):
    links = {
        "a": "https://www.x.example/fares/",
        "b": "http://x.example/fares?ref=b#rss",
        "c": "https://x.example/fares",
    }
    for name, link in links.items():
        article = {"guid": "1", "title": f"Fares {name}", "link": link, "description": "Up by a tenth. " * 9}
        own = {"guid": "2", "title": f"Own {name}", "link": "https://x.example/", "description": name * 90}
        site.routes[f"/{name}"] = entries(article, own, name=name.upper())
    sent, report = digest(f"{site.origin}/a", f"{site.origin}/b")
    assert (len(sent), report.count("**[Fares"), "(A, B)" in report) == (3, 1, True)
    assert [text.split("\n")[0] for text in digest(f"{site.origin}/c")[0]] == ["Title: Own c"]


def test_of_a_file_that_grew_the_model_sees_all_that_is_new_and_nothing_else(digest, site, workspace):
    file, old = workspace / "log.md", "".join(f"Day {n}: nothing much was decided.\n" for n in range(9000))
    file.write_text(old)
    sent, report = digest("log.md")
    assert ["Day 8999" in sent[0], "only its start and end" in report] == [True, True]
    new = [f"Late item {n}, which is long enough to count." for n in range(600)]
    file.write_text("\n".join(["Urgent, on top.", old, *new, "Day 5: nothing much was decided."]))
    sent = "\n".join(text.partition("\n")[2] for text in digest("log.md")[0])
    assert all(line in sent for line in ["Urgent, on top.", *new])
    assert sent.count("decided") == 1
    file.rename("renamed.md")
    assert digest("renamed.md")[0] == []


def test_a_page_that_changes_back_is_news_again(digest, site):
    for state, count in (("open", 1), ("open", 0), ("closed", 1), ("open", 1)):
        site.routes["/p"] = Raw([f"<h1>Bridge</h1><p>It is {state}.".encode()], headers={"Content-Type": "text/html"})
        assert [state in text for text in digest(f"{site.origin}/p")[0]] == [True] * count


def test_items_are_dated_what_matters_comes_first_and_categories_stay(digest, server, site):
    def reply(category, importance="normal"):
        return json.dumps({"summary": "S", "category": category, "importance": importance})

    server.script(reply("Tools"), reply("Tools"), reply("Safety", "high"), reply("tool"))
    days = ({"title": f"T{day}", "pubDate": f"{day} Mar 2027 12:00:00 GMT"} for day in (1, 3, 2))
    site.routes["/feed"] = entries(*days)
    report = digest(f"{site.origin}/feed")[1]
    assert re.findall(r"## \w+|2027-03-\d\d(?=\))", report) == [
        "## Safety",
        "2027-03-02",
        "## Tools",
        "2027-03-03",
        "2027-03-01",
    ]
    site.routes["/feed"] = entries({"title": "Later"})
    [sent], report = digest(f"{site.origin}/feed")
    assert "Sections so far: Tools, Safety\n" in sent
    assert "## Tools" in report


def test_whatever_was_not_read_is_named(digest, site, workspace):
    (inbox := workspace / "inbox").mkdir()
    for name, content in {
        "summons.pdf": b"%PDF-1.4 cut",
        "scan.png": b"x",
        "a.bin": bytes(range(256)),
        "ok.txt": b"Hi",
    }.items():
        (inbox / name).write_bytes(content)
    with (inbox / "huge.xml").open("wb") as file:
        file.truncate(3 << 30)
    site.routes["/cut"] = Raw([b"<rss><channel><item><title>One</title></item><item><tit"])
    missing = digest("inbox", f"{site.origin}/cut", f"{site.origin}/feed", "--limit", "2")[1].partition("Not covered")[
        2
    ]
    assert [
        each for each in ("summons", "scan", "a.bin", "20 MB", "breaks off", "--limit") if each not in missing
    ] == []


def test_different_news_at_one_general_address_is_all_listed(digest, site):
    for name, title, job in (("a", "Water cut", 1001), ("b", "Gas leak", 2002)):
        site.routes[f"/{name}"] = entries(
            {"title": title, "link": "/status"}, {"title": "Job", "link": f"/job?ref={job}"}
        )
    assert len(digest(f"{site.origin}/a", f"{site.origin}/b")[0]) == 4


def test_a_line_that_a_log_repeats_is_new_under_its_own_day(digest, site, workspace):
    for text, new in (
        ("Log\n## 1 May\nFailed\n", "Log\n## 1 May\nFailed"),
        ("Log\n## 3 May\nFailed\n## 2 May\nFine\n## 1 May\nFailed\n", "it:\n## 3 May\nFailed\n## 2 May\nFine\n\n"),
        ("Log\n## 4 May\nFailed\n## 3 May\nFailed\n## 2 May\nLate\n", "## 4 May\nFailed\n## 2 May\nLate"),
    ):
        (workspace / "log.md").write_text(text)
        assert new in digest("log.md")[0][0]


def test_an_entry_reads_as_a_page_does_and_has_the_day_that_its_feed_gives(digest, site):
    text = escape("<i hidden>MARKER</i><s>80</s> <a href='http://x.example'>65</a><ol start=4><li>10<sup>6</sup></ol>")
    site.routes["/feed"] = entries({"title": escape("On Vec<T>"), "description": text, "pubDate": "2027年3月5日"})
    [sent], report = digest(f"{site.origin}/feed")
    assert sent.startswith("Title: On Vec<T>\n~~80~~ 65\n4. 10^6\n")
    assert "2027-03-05" in report
    site.routes["/feed"] = Raw([b"<p>Sign in"], headers={"Content-Type": "text/html"})
    assert digest(f"{site.origin}/feed")[0] == []


def test_a_file_that_is_reached_twice_or_has_a_twin_is_news_once(digest, site, workspace):
    (inbox := workspace / "inbox").mkdir()
    for name, text in (("a.txt", "The lift is serviced."), ("b.txt", "Backup failed"), ("c.txt", "Backup failed")):
        (inbox / name).write_text(text)
    assert [len(digest("inbox", "inbox/a.txt")[0]) for _ in range(2)] == [2, 0]
