"""The help for small models: who gets it, how the work is chosen, and how its steps go through the loop."""

import pytest
from scripted_server import Say, call, error
from small_model import ASKING, ONE, RUNNING, SUMS, TALKING, called, sorted_as

from longrein import Agent, ConfigError, Limits
from longrein.core import events as ev
from longrein.core.messages import Delta


@pytest.fixture(autouse=True)
def catering(workspace):
    (workspace / "catering.md").write_text("# Catering\nLunch comes from Ostrava Kitchen.\n")


@pytest.mark.parametrize(
    ("parameters", "setting", "is_helped"),
    [(3e9, "auto", True), (70e9, "auto", False), (None, "auto", False), (None, "compact", True), (3e9, "full", False)],
)
def test_the_profile_follows_the_server_unless_it_is_set(small, server, monkeypatch, parameters, setting, is_helped):
    server.routes["/v1/models"] = {"data": [{"id": "test-model", "meta": {"n_params": parameters}}]}
    monkeypatch.setenv("LONGREIN_PROFILE", setting)
    small.says(sort=TALKING, talk="Hello.")
    assert Agent().run("Hi").answer == "Hello."
    assert [form for form, _ in small.requests] == (["sort", "talk"] if is_helped else ["talk"])


def test_an_unknown_part_is_named(monkeypatch):
    monkeypatch.setenv("LONGREIN_WITHOUT", "clues,magic")
    with pytest.raises(ConfigError, match="'magic'"):
        Agent("demo")


def test_the_choice_is_constrained_and_its_prefix_never_changes(small):
    small.says(sort=TALKING, talk="Hello.")
    for request in ("Save the weather to a file, ha ha", "你好"):
        assert called(Agent().run(request)) == []
    first, second = (body for form, body in small.requests if form == "sort")
    assert first["messages"][:-1] == second["messages"][:-1]
    assert TALKING["kind"] in first["response_format"]["json_schema"]["schema"]["properties"]["kind"]["enum"]
    assert first["temperature"] == 0


def test_a_choice_that_is_none_of_the_options_is_repaired_once(small):
    small.says(sort=["I would look it up", ASKING], where="hall.md", read="It seats 214 guests.")
    assert Agent().run("How many does the hall seat?").answer == "It seats 214 guests."
    assert "fits this schema" in small.asked("sort")[1]


def test_the_source_is_chosen_with_the_tables_and_the_matches_in_view(small, workspace):
    (workspace / "rooms.csv").write_text("room,floor\nAsh,1\n")
    small.says(sort=ASKING, where="hall.md", read="950 euros.")
    Agent().run("How large is the deposit?")
    assert "Tables:\nrooms: room, floor\n\nDocuments:\nhall.md: The deposit is 950" in small.asked("where")[0]


def test_only_the_answer_streams_as_text(small):
    small.says(sort=ASKING, where="catering.md", read="Ostrava Kitchen.")
    deltas = [each for each in Agent().stream("Who brings lunch?") if isinstance(each, Delta)]
    assert "".join(each.text for each in deltas if each.kind == "text") == "Ostrava Kitchen."


@pytest.mark.parametrize(
    ("question", "thinking", "thought_about"),
    [
        ("How large is the deposit?", None, []),
        ("How large is the deposit?", "low", ["read"]),
        ("What is the deposit for 3 bookings of the hall?", None, ["read"]),
        ("What is the deposit for 3 bookings of the hall?", "off", []),
    ],
)
def test_it_thinks_about_the_deciding_question_unless_a_fact_can_be_copied(small, question, thinking, thought_about):
    small.says(sort=ASKING, where="hall.md", read="950 euros.")
    Agent(thinking=thinking).run(question)
    assert small.thought_about() == thought_about


def test_small_talk_gets_no_thought_and_is_told_what_can_be_done(small):
    small.says(sort=TALKING, talk="Much.")
    Agent().run("What can you do?")
    assert small.thought_about() == []
    assert "create a file" in small.requests[-1][1]["messages"][0]["content"]


def test_an_answer_from_documents_names_its_source(small):
    small.says(sort=ASKING, where="hall.md", read="The deposit is 950 euros.")
    result = Agent().run("How large is the deposit?")
    assert [source.path for source in result.sources] == ["hall.md"]
    assert result.unsupported == ()


@pytest.mark.parametrize("reply", ["NOT FOUND", "Parking is 75 euros."])
def test_when_the_files_do_not_say_the_answer_says_so(small, reply):
    small.says(sort=ASKING, where="hall.md", read=reply, expression="75")
    result = Agent().run("What does parking at the hall cost?")
    assert (result.answer, result.sources) == ("I could not find that in your files.", ())


def test_what_looks_like_general_knowledge_is_searched_for_first(small):
    small.says(sort=ASKING, where="general knowledge", read="From Ostrava Kitchen.", talk="From memory.")
    assert Agent().run("Lunch comes from where?").answer == "From Ostrava Kitchen."
    assert Agent().run("Who painted Guernica?").answer == "From memory."


def test_a_document_that_does_not_say_is_not_made_up_for_by_a_query_on_a_stray_table(small, workspace):
    (workspace / "cars.csv").write_text("parking,cars\nnorth,12\n")
    small.says(sort=ASKING, where="hall.md", read="NOT FOUND", query="SELECT sum(cars) FROM cars")
    assert Agent().run("Can hall guests have the deposit back?").answer == "I could not find that in your files."


def test_two_versions_of_a_document_are_both_read_and_thought_about(small, workspace):
    (workspace / "hall_draft.md").write_text("# The hall\nThe deposit is 800 euros. It seats 214 guests.\n")
    small.says(sort=ASKING, where="hall_draft.md", shape=ONE, read="950 euros.")
    Agent().run("How large is the deposit?")
    assert all(figure in small.asked("read")[0] for figure in ("800", "950"))
    assert small.thought_about() == ["read"]


def test_a_short_file_brings_along_the_one_that_it_points_to(small, workspace):
    (workspace / "index.md").write_text("For food, see catering.md.")
    small.says(sort=ASKING, read="Ostrava Kitchen.")
    Agent().run("Going by index.md, who brings lunch?")
    assert "Ostrava Kitchen" in small.asked("read")[0]


def test_wrong_arithmetic_is_redone_and_carried_forward(small):
    small.says(sort=SUMS, solve="812 × 77 = 61524. Then 61524 + 6 = 61530. The result is 61530.")
    result = Agent().run("Take 77 crates of 812 bolts each, and then 6 more bolts. How many are there in all?")
    assert result.answer == "812 × 77 = 62524. Then 62524 + 6 = 62530. The result is 62530."
    assert "calculate" in called(result)


@pytest.mark.parametrize(
    ("question", "guess", "expression", "right"),
    [
        ("It leaves at 09:40 and takes 95 minutes. When is it in?", "At 11:05.", "09:40 + 95 minutes", "11:15"),
        ("What is 10 working days after 3 May 2024?", "13 May 2024.", "2024-05-03 + 10 working days", "2024-05-17"),
    ],
)
def test_a_time_or_a_date_is_worked_out_by_code(small, question, guess, expression, right):
    small.says(sort=SUMS, solve=guess, expression=expression)
    assert Agent().run(question).answer.startswith(f"{expression} = {right}")


def test_a_guessed_address_beside_a_search_is_not_opened(small, server, monkeypatch):
    monkeypatch.setenv("SEARXNG_URL", server.url)
    guessed = {"tool": "web_fetch", "arguments": {"url": f"{server.url}/guessed"}}
    fill = ({"tool": "web_search", "arguments": {"query": "kayaks"}}, guessed)
    small.says(sort=sorted_as("web"), fill=fill, report="Nothing.")
    assert called(Agent().run("Look for kayaks online")) == ["web_search"]


def test_a_commands_changes_are_told_from_the_record(small, sandbox):
    small.says(sort=RUNNING, command="rm catering.md")
    assert "Removed: catering.md" in Agent(allow=["shell_run"]).run("Bin the catering note").answer


def test_a_change_that_mere_talk_reports_is_withdrawn(small):
    small.says(sort=TALKING, talk="I have updated hall.md.")
    assert Agent().run("The deposit, you know").answer.startswith("I have changed nothing")


def test_side_questions_add_up_to_one_step(small):
    small.says(sort=ASKING, where="hall.md", read="950 euros.")
    result = Agent(limits=Limits(max_steps=2)).run("What is the deposit?")
    assert (result.status, result.steps) == ("ok", 2)


def test_a_small_model_that_takes_over_does_not_begin_again(small, server):
    server.routes["/v1/models"] = {"data": []}
    server.script(call("files_write", path="new.txt", content="x"), error(401), Say("Written."))
    result = Agent("large", fallback=["qwen3:4b"]).run("Make new.txt")
    assert result.answer == "Written."
    assert called(result) == ["files_write"]


def test_a_strong_model_that_takes_over_gets_every_tool(small, server):
    server.routes["/v1/models"] = {"data": []}
    server.script(error(400), "Solved.")
    agent = Agent("qwen3:4b", escalate_to="large")
    result = agent.run("Go")
    assert [each.compact for each in agent.events(result.session_id) if isinstance(each, ev.Configured)] == [
        True,
        False,
    ]
    assert len(server.requests[-1]["tools"]) > 10
