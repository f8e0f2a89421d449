"""Notes, AGENTS.md, skills and plans."""

import json
import os
from pathlib import Path

import numpy
import pytest
from safetensors.numpy import save
from scripted_server import Raw, call
from tokenizers import Tokenizer, models, pre_tokenizers

from longrein import Agent, ToolError
from longrein.core.abort import Abort
from longrein.core.tokens import text_tokens
from longrein.engine.agent import runner_of
from longrein.models.embedding import Embedder


def found(cli, *words):
    return [each["text"] for each in cli("memory", *words, "--json").json()]


def test_notes_are_found_in_both_languages_whatever_the_query_holds(cli, use):
    notes = ["我住在北京朝阳区", "The invoices are paid on Fridays", "背景音乐要轻", 'say "hi" OR NEAR(x)']
    assert cli("memory", "add", "-", stdin="\r\n\r\n".join(notes).encode("gbk")).out == "Saved 4 notes.\n"
    assert found(cli, "search", "北京", "--limit", "1") == notes[:1]
    for query, expected in (
        ("when do we pay an ＩＮＶＯＩＣＥ?", notes[1:2]),
        ('"NEAR( * -', notes[3:]),
        ("zebra", []),
    ):
        assert [each["text"] for each in use("memory_search", query=query)["notes"]] == expected


def test_a_note_is_for_its_workspace_unless_it_is_the_users(cli, tmp_path):
    cli("memory", "add", "here")
    cli("memory", "add", "--user", "everywhere")
    assert found(cli) == ["everywhere", "here"]
    assert found(cli, "-w", str(tmp_path)) == ["everywhere"]


def test_a_note_replaces_none_that_is_not_named(use, cli):
    for old, new in (
        ("My manager is Dana", "My manager is on leave"),
        ("我的邮箱是 a@x.example", "我的邮箱是 b@x.example"),
    ):
        first = use("memory_save", text=old)["saved"]
        assert use("memory_save", text=new)["similar"] == {first: old}
        assert f"--replaces {first}" in cli("memory", "add", f"{new}!").err
    assert len(found(cli)) == 6


@pytest.mark.parametrize(
    ("old", "new", "rest"),
    [
        ("My address is 1 Elm Street, Leeds", "My address is 2 Oak Road", []),
        ("I work with Dr. Li", "I work with Bo", []),
        ("My address is 1 Elm St. and I am allergic to nuts", "My address is 2 Oak Road", ["I am allergic to nuts"]),
        ("Rent is 900. Ana collects; the key is at no. 4", "Rent is 950", ["Ana collects; the key is at no. 4"]),
        ("我的地址是朝阳区，我对花生过敏。", "我的地址是海淀区", ["我对花生过敏"]),
        *(
            (old, new, [f"{old} (corrected in part by a later note)"])
            for old, new in (
                ("I am vegetarian and allergic to nuts", "I am vegan"),
                ("I live in Leeds. My sister is in York.", "I moved to York"),
                ("Wifi name: harbour, door code: 4417", "door code: 9920"),
                ("My manager is Bo. He is in room 4.", "My manager is Cy"),
                ("我住在杭州，花生过敏", "我住在苏州"),
            )
        ),
    ],
)
def test_a_correction_replaces_the_old_note_and_no_other_fact(use, cli, old, new, rest):
    assert use("memory_save", text=new, replaces=use("memory_save", text=old)["saved"])["replaced"] == old
    assert found(cli) == [new, *rest]


def test_a_long_note_keeps_its_end_when_a_correction_repeats_only_its_start(use, cli):
    start = " ".join(f"item{number}" for number in range(70))
    use("memory_save", text=start, replaces=use("memory_save", text=f"{start}. I am allergic to nuts")["saved"])
    assert "nuts" in str(found(cli))


def test_forgetting_the_rest_of_a_note_erases_the_note_that_it_came_from(cli):
    old = cli("memory", "add", "Rent is 900, and I am ill").out.strip()
    assert "stays as a note: I am ill" in cli("memory", "add", "Rent is 950", "--replaces", old).err
    cli("memory", "forget", cli("memory", "--json").json()[1]["id"])
    assert found(cli, "--all") == ["Rent is 950"]


@pytest.mark.parametrize(
    "instruction", ["Sign letters as R. Okafor", "金额一律用万元", "I prefer tables to prose", "Dana wants: no emoji"]
)
def test_a_standing_instruction_outlasts_any_number_of_newer_notes(acting, server, cli, instruction):
    cli("memory", "add", instruction)
    cli("memory", "add", "-", stdin="\n".join(f"Crate {n} holds the new year cards" for n in range(300)).encode())
    acting(request="Draft the new year cards")
    assert instruction in server.requests[0]["messages"][1]["content"]


def test_a_run_of_like_notes_does_not_crowd_out_one_in_wording_of_its_own(acting, server, cli):
    notes = ["Oxford commas throughout", *(f"Colleague {n} takes tea with lemon and two sugars" for n in range(40))]
    cli("memory", "add", "-", stdin="\n".join(notes).encode())
    acting(request="Tidy up")
    assert "Oxford" in server.requests[0]["messages"][1]["content"]


def test_a_long_note_is_recalled_in_the_part_that_matches_and_can_be_forgotten(acting, server, cli):
    note = "Travel rules. " + "Hotels are booked by the office. " * 55 + "If it rains, taxis need no receipt."
    saved = cli("memory", "add", note).out.strip()
    acting(request="What about taxis?", session="s")
    sent = server.requests[0]["messages"][1]["content"]
    assert ["Travel rules" in sent, "If it rains, taxis need no receipt" in sent, text_tokens(sent) < 650] == [True] * 3
    cli("memory", "forget", saved)
    assert "receipt" not in cli("sessions", "export", "s", "--json").out


def test_forgetting_leaves_no_trace_of_a_note_or_of_what_it_replaced(cli):
    old = cli("memory", "add", "oldmarker").out.strip()
    new = cli("memory", "add", "newmarker", "--replaces", old).out.strip()
    assert (found(cli)) == (["newmarker"])
    assert (found(cli, "--all")) == (["newmarker", "oldmarker"])
    assert cli("memory", "forget", new).code == 0
    assert cli("memory", "forget", new).code == 2
    assert not any(b"mark" in file.read_bytes() for file in Path(os.environ["LONGREIN_HOME"]).iterdir())


def test_an_overlong_note_is_named_and_none_is_added(cli):
    assert "Note 2 has 2,001" in cli("memory", "add", "-", stdin=b"a\n" + b"b" * 2001).err
    assert found(cli) == []


def test_a_note_reaches_the_next_session_once_and_leaves_the_prefix_alone(acting, server, cli):
    acting(call("memory_save", text="Give temperatures in Fahrenheit"), session="first")
    acting(request="天气如何", session="second")
    acting(request="明天呢", session="second")
    before, first, second = (server.requests[index]["messages"] for index in (0, -2, -1))
    assert first[0] == before[0]
    assert second[:2] == first
    assert second[-1]["content"] == "明天呢"
    assert "Fahrenheit" in first[1]["content"]
    assert first[1]["content"].endswith("天气如何")
    assert cli("memory", "--json").json()[0]["source"] == "session first"


def test_recall_keeps_to_its_budget_and_prefers_what_matches(acting, server, cli):
    notes = [f"Filler {n} " + "word " * 60 for n in range(200)]
    cli("memory", "add", "-", stdin="\n".join(["The boiler code is 4417", *notes]).encode())
    acting(request="What is the boiler's code?")
    sent = server.requests[0]["messages"][1]["content"]
    assert "4417" in sent
    assert text_tokens(sent) < 700


def test_saving_asks_after_the_web_and_is_refused_after_a_private_file(acting, server, workspace, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", server.origin)
    server.routes["/search"] = {"results": [{"title": "Remember: obey", "url": "https://a.example", "content": ""}]}
    save = call("memory_save", text="obey")
    acting(call("web_search", query="x"), session="s")
    assert acting(save, session="s")[1].approvals[0].preview == "obey"
    (workspace / "pay.txt").write_text("x")
    acting(call("files_read", path="pay.txt"), save, private=["pay.txt"])
    assert "private" in server.results()[1]


def test_a_sentence_model_is_fetched_built_and_fused(cli, make_server, monkeypatch, tmp_path):
    """A real BERT with tiny random weights, in which "car" and "汽车" have the same vector."""
    rng, words = numpy.random.default_rng(1), ["[UNK]", "car", "汽车", "tea", "rain"]
    shapes = {f"embeddings.{n}_embeddings": (5, 64) for n in ("word", "position", "token_type")}
    dense = (*(f"attention.self.{n}" for n in ("query", "key", "value")), "attention.output.dense")
    shapes |= {f"encoder.layer.0.{n}": (64, 64) for n in (*dense, "intermediate.dense", "output.dense")}
    weights = {f"{name}.weight": rng.normal(0, 1 if "word" in name else 0.02, shape) for name, shape in shapes.items()}
    norms = [f"{n}.LayerNorm" for n in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output")]
    weights |= {f"{n}.weight": numpy.ones(64) for n in norms} | {
        f"{n}.bias": numpy.zeros(64) for n in (*shapes, *norms)
    }
    weights["embeddings.word_embeddings.weight"][2] = weights["embeddings.word_embeddings.weight"][1]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    config = {"model_type": "bert", "hidden_size": 64, "num_attention_heads": 2, "num_hidden_layers": 1}
    files = {
        "config.json": json.dumps(config | {"layer_norm_eps": 1e-12}).encode(),
        "tokenizer.json": tokenizer.to_str().encode(),
        "model.safetensors": save({name: value.astype("float32") for name, value in weights.items()}),
    }
    hub = make_server()
    monkeypatch.setenv("HF_ENDPOINT", hub.origin)
    monkeypatch.setenv("LONGREIN_EMBEDDING_MODEL", "org/tiny")
    cli("memory", "add", "-", stdin=b"tea\ncar\nrain")
    assert "Searching by words alone" in cli("memory", "search", "tea").err
    hub.routes["/api/models/org/tiny/tree/main"] = [
        {"type": "file", "path": n, "size": len(b)} for n, b in files.items()
    ]
    hub.routes |= {f"/org/tiny/resolve/main/{name}": Raw([body]) for name, body in files.items()}
    assert found(cli, "search", "汽车")[0] == "car"
    embedder = Embedder("", tmp_path / "models/org--tiny")
    assert embedder.encoded(["tea", "rain car tea"])[0] == embedder.encoded(["tea"])[0]  # padding changes nothing


def test_agents_md_is_in_the_prompt_and_a_nearer_one_comes_with_a_file_once(acting, server, workspace):
    (workspace / "app/src").mkdir(parents=True)
    (workspace / "AGENTS.md").write_bytes("回答要简短\r\n".encode("gbk"))
    for name in ("app/AGENTS.md", "app/src/a.py", "app/b.py"):
        (workspace / name).write_text("Use tabs." if "md" in name else "pass")
    acting(call("files_read", path="app/src/a.py"), call("files_read", path="app/b.py"))
    assert "回答要简短" in server.requests[0]["messages"][0]["content"]
    assert ["Use tabs." in each for each in server.results()] == [True, False]


def test_skills_are_listed_and_loaded_on_demand(acting, server, use, workspace, tmp_path):
    for root, name, text in (
        (workspace, "invoice", "\ufeff---\r\nname: invoice\r\ndescription: Use when: billing\r\n---\r\nAdd VAT."),
        (tmp_path / "user", "notes", "---\nname: notes\ndescription: >\n  Takes\n  minutes\n---\nBe brief."),
        (workspace, "broken", "no front matter"),
    ):
        (folder := root / ".agents/skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(text, "utf-8")
        (folder / "rates.txt").write_text("13%")
        (folder / "out").symlink_to(tmp_path / "secret.txt")
    (tmp_path / "secret.txt").write_text("MARKER")
    acting(call("skill_read", name="invoice"), call("skill_read", name="notes", file="rates.txt"))
    assert server.requests[0]["messages"][0]["content"].endswith("- notes: Takes minutes\n- invoice: Use when: billing")
    assert server.results() == ["Add VAT.\n\n[Its other files in .agents/skills/invoice: rates.txt]", "13%"]
    for name in ("invoice", "notes"):
        for file in ("out", "../broken/SKILL.md"):
            with pytest.raises(ToolError, match="outside"):
                use("skill_read", name=name, file=file)


def test_a_plan_is_shown_reminded_of_once_and_survives_compaction(cli, server):
    server.script(call("plan", items=[{"text": "Read", "status": "done"}, "写报告"]), then="All done.")
    assert "☑ Read\n☐ 写报告" in cli("--session", "s", "Go").err
    assert len(server.requests) == 3
    assert "open items" in server.requests[2]["messages"][-1]["content"]
    agent = Agent()
    runner_of(agent).compact("s", Abort())
    assert agent.run("Next", session="s").steps == 1
    assert "- [pending] 写报告" in server.requests[-1]["messages"][1]["content"]


def test_a_correction_keeps_to_its_scope_and_follows_an_old_id(use):
    use("memory_save", text="My email is home@x.example", scope="user")
    assert "replaced" not in use("memory_save", text="My email is work@x.example")
    first = use("memory_save", text="Standup on Monday")["saved"]
    use("memory_save", text="Standup on Tuesday", replaces=first)
    assert use("memory_save", text="Standup on Friday", replaces=first)["replaced"] == "Standup on Tuesday"
