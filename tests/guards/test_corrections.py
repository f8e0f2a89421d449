"""Compaction keeps what the user said to correct a request, together with that request."""

import pytest

from longrein import Agent, Profile
from longrein.testing import ScriptedModel, call


class Forgetful(ScriptedModel):
    """Its window is small, and its summaries say nothing."""

    def profile(self, abort):
        return Profile(window=6000)

    def complete(self, request, emit, abort):
        if request.purpose == "summary":
            return ScriptedModel("Some work was done.").complete(request, emit, abort)
        return super().complete(request, emit, abort)

    def last_told(self):
        messages = self.requests[-1].messages
        assert "Some work was done." in messages[0].text
        return "\n".join(each.text for each in messages)


def writing(count, start=0):
    return [call("files_write", path=f"{n}.txt", content="words and more words " * 150) for n in range(start, count)]


def agent_for(model):
    return Agent(model, tools=["files_write", "ask_user"], ask=["files_write(asks.txt)"])


def test_steering_stays_after_its_request_and_in_order_through_many_compactions():
    def steering(text):
        return lambda _: (
            agent.steer(agent.events("s")[0].run_id, text) and call("files_write", path=f"{text}.txt", content="x")
        )

    model = Forgetful(steering("No, in euros"), *writing(8), steering("Rather in yuan"), *writing(20, 8), "Done.")
    agent = agent_for(model)
    agent.run("Write the invoices in dollars", session="s")
    told = model.last_told()
    assert told.index("in dollars") < told.index("No, in euros") < told.index("Rather in yuan")
    assert told.count("No, in euros") == 1


@pytest.mark.parametrize("way", ["an answer", "a refusal"])
def test_an_answer_or_the_reason_for_a_refusal_stays(way):
    asking = (
        call("ask_user", question="Dollars?")
        if way == "an answer"
        else call("files_write", path="asks.txt", content="$")
    )
    agent = agent_for(model := Forgetful(asking, *writing(15), "Done."))
    waiting = agent.run("Write the invoices")
    if way == "an answer":
        agent.answer(waiting.questions[0].id, "No, in euros")
    else:
        agent.decide(waiting.approvals[0].id, "deny", reason="No, in euros")
    assert "No, in euros" in model.last_told()


@pytest.mark.parametrize("steps_before", [0, 10])
def test_a_correction_in_a_later_turn_keeps_the_request_that_it_corrects(steps_before):
    agent = agent_for(
        model := Forgetful(*writing(steps_before), "Done.", *writing(25, 10), "Done.", *writing(35, 25), "Done.")
    )
    for request in ("Write the invoices in dollars", "No, in euros", "Now the reminders"):
        agent.run(request, session="s")
    told = model.last_told()
    assert told.index("in dollars") < told.index("No, in euros") < told.index("Now the reminders")
