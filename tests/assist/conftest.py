import pytest

from longrein import Agent


@pytest.fixture(autouse=True)
def hall(workspace):
    (workspace / "hall.md").write_text("# The hall\nThe deposit is 950 euros. It seats 214 guests.\n")


@pytest.fixture
def talk():
    """Says each message in one session, and gives the last result."""
    return lambda *messages: [Agent(allow=["files_edit"]).run(message, session="one") for message in messages][-1]
