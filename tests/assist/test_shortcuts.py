"""When a reply to a short prompt is believed, so that the long one need not be read for a first answer."""

import json

import pytest
from small_model import ASKING, CHANGING, REMEMBERING, SUMS, TALKING

from longrein import Agent
from longrein.models.server import ServerModel


@pytest.fixture
def shortcuts(monkeypatch):
    """The shortcut that each narrow question came with, by its prompt's name."""
    found, complete = {}, ServerModel.complete

    def noting(self, request, emit, abort):
        found[request.aside.removesuffix(" 1")] = request.shortcut
        return complete(self, request, emit, abort)

    monkeypatch.setattr(ServerModel, "complete", noting)
    return found


@pytest.mark.parametrize(
    ("message", "kind", "is_believed"),
    [
        ("How big is the deposit?", ASKING, True),
        ("Give me 812 × 37, please", SUMS, True),
        ("What do 3 evenings in the hall cost?", SUMS, False),
        ("The deposit is 900 now", CHANGING, False),
    ],
)
def test_beside_files_only_a_question_or_a_written_sum_is_believed(small, shortcuts, message, kind, is_believed):
    small.says(sort=TALKING, talk="Hello.")
    Agent().run(message)
    assert shortcuts["sort"].will_do(json.dumps(kind)) is is_believed


def test_talk_is_believed_only_if_it_is_said_again_after_more_examples(small, shortcuts):
    small.says(sort=TALKING, talk="Hello.")
    Agent().run("Keep in mind that I am allergic to nuts")
    longer = (short := shortcuts["sort"]).will_do(json.dumps(TALKING))
    assert len(longer.examples) > len(short.examples)
    assert longer.examples[: len(short.examples)] == short.examples
    assert [longer.will_do(json.dumps(kind)) for kind in (TALKING, REMEMBERING)] == [True, False]


def test_a_place_is_believed_if_it_is_the_one_file_that_matches(small, shortcuts, workspace):
    (workspace / "keys.csv").write_text("door,holder\nfront,Ines\nback,Omar\n")
    small.says(sort=ASKING, where="hall.md", read="It is 950 euros.")
    Agent().run("How big is the deposit?")
    assert [shortcuts["where"].will_do(said) for said in ('"hall.md"', '"keys"', '"hall')] == [True, False, False]


def test_no_place_is_believed_if_two_files_match(small, shortcuts, workspace):
    (workspace / "barn.md").write_text("# The barn\nThe deposit is 400 euros.\n")
    small.says(sort=ASKING, where="hall.md", read="It is 950 euros.")
    Agent().run("How big is the deposit?")
    assert shortcuts["where"] is None
