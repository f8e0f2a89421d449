"""A small model thinks for a bounded time, whatever it and its server can do."""

import pytest
from scripted_server import Say, delta, error, finished, sse
from small_model import ASKING

from longrein import Agent
from longrein.core.messages import Delta

THOUGHT = " The deposit is in the first line."


def written(text, finish="stop"):
    return sse({"choices": [{"index": 0, "text": text, "finish_reason": finish}]}, "[DONE]")


def endless(server, piece):
    """A thought that goes on until the client hangs up."""

    def pieces():
        for number in range(10**6):
            yield sse(piece(f" Step {number}.")).pieces[0]
            if server.closing.wait(0.01):
                return

    reply = sse()
    reply.pieces = pieces()
    return reply


@pytest.fixture
def ask(workspace, small):
    (workspace / "hall.md").write_text("The deposit is 950 euros.")
    small.says(sort=ASKING, where="hall.md", read="950 euros.")
    return lambda **options: list(Agent(**options).stream("What is the deposit for each of 3 bookings?"))


def streamed(items, kind):
    return "".join(each.text for each in items if isinstance(each, Delta) and each.kind == kind)


@pytest.fixture
def completions(server, small):
    """Makes the server llama.cpp with a template that has a tag for thoughts. Gives what it is asked to go on with."""
    server.routes["/props"] |= {"chat_template": "<think>"}
    server.routes["/apply-template"] = {"prompt": "ASKED\n"}
    prompts = []

    def script(*replies):
        def reply(body, _):
            prompts.append(body["prompt"])
            return replies[len(prompts) - 1]

        server.routes["/v1/completions"] = reply
        return prompts

    return script


def test_the_thought_is_opened_for_the_model_and_shown_as_it_comes(ask, completions):
    prompts = completions(written(THOUGHT), written("950 euros."))
    items = ask()
    assert prompts[0].startswith("ASKED\n<think>\nOkay")
    assert prompts[1].startswith(prompts[0] + THOUGHT) and prompts[1].endswith("</think>\n")
    assert THOUGHT in streamed(items, "reasoning")
    assert streamed(items, "text") == "950 euros."


def test_a_thought_that_runs_over_is_closed_and_answered_from(ask, completions, server, monkeypatch):
    monkeypatch.setenv("LONGREIN_THINKING_SECONDS", "0.1")
    prompts = completions(endless(server, lambda text: {"choices": [{"text": text}]}), written("950 euros."))
    assert streamed(ask(), "text") == "950 euros."
    assert prompts[1].endswith("</think>\n")


def test_with_thinking_off_no_thought_is_opened(ask, completions):
    prompts = completions()
    assert streamed(ask(thinking="off"), "text") == "950 euros."
    assert prompts == []


def test_a_model_that_only_has_a_switch_answers_from_its_notes(ask, small, server, monkeypatch):
    monkeypatch.setenv("LONGREIN_THINKING_SECONDS", "0.1")
    thinking = endless(server, lambda text: delta(reasoning_content=text))
    small.says(sort=ASKING, where="hall.md", read=[thinking, "950 euros."])
    assert streamed(ask(), "text") == "950 euros."
    assert "Your notes so far:\n Step 0." in small.asked("read")[1]
    assert small.thought_about() == ["read"]


def test_a_model_that_cannot_think_just_answers(ask, small):
    small.says(sort=ASKING, where="hall.md", read=[error(400, "this model does not support thinking"), "950 euros."])
    assert streamed(ask(), "text") == "950 euros."


def test_a_model_that_cannot_stop_thinking_gets_room_for_it(ask, small):
    cut_off = sse(delta(reasoning_content="Hm, let me see."), finished("length"), "[DONE]")
    answer = Say("950 euros.", extra={"reasoning_content": THOUGHT})
    small.says(sort=[cut_off, ASKING], where="hall.md", read=answer)
    assert streamed(ask(), "text") == "950 euros."
    first, second = (body["max_tokens"] for form, body in small.requests if form == "sort")
    assert second > first + 1000


def test_a_thought_with_no_opening_tag_gets_room_too(ask, small, server, monkeypatch):
    monkeypatch.setenv("LONGREIN_PROFILE", "compact")
    del server.routes["/props"]
    cut_off = sse(delta(content="Okay, the user wants"), finished("length"), "[DONE]")
    small.says(sort=ASKING, where="hall.md", read=[cut_off, f"{THOUGHT}\n</think>\n\n950 euros."])
    assert Agent(thinking="off").run("What is the deposit?").answer == "950 euros."
