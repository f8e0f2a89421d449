"""A check that fails never costs the user the answer."""

import pytest

from longrein import Agent, Kit
from longrein.testing import ScriptedModel, call


@pytest.mark.parametrize("answer", [f"It is {2**128}.", f"1 + 2 = {'9' * 5000}", "It is 1e999999999.", "1 / 0 = 7"])
def test_any_number_may_be_in_an_answer(answer):
    result = Agent(ScriptedModel(call("calculate", expression="2**128"), answer)).run("Work out 2 to the 128th")
    assert (result.status, result.answer) == ("ok", answer)


def test_a_review_that_raises_gives_a_warning():
    def review(ending, run):
        raise ValueError("odd")

    result = Agent(ScriptedModel("Hi."), tools=[Kit("odd", reviews=[review])]).run("Go")
    assert (result.status, result.answer) == ("ok", "Hi.")
    assert any("odd" in warning for warning in result.warnings)
