"""Receipts for a run's answer, as a review. It never costs a request."""

import re

from msgspec import Struct

from longrein.core.events import Checked, Receipt
from longrein.core.hooks import Ending
from longrein.core.run import Run
from longrein.guards.receipts.check import (
    USER,
    Evidence,
    asks_for_a_calculation,
    figure_receipts,
    link_receipts,
    sources_in,
)
from longrein.guards.receipts.citations import cited, misplaced_figures, quote_receipts
from longrein.guards.receipts.claims import change_receipts
from longrein.machine.terms import telling_terms
from longrein.tools.registry import Registry

_RECENT_CHARS = 20_000


class Receipts(Struct, frozen=True):
    registry: Registry

    def __call__(self, ending: Ending, run: Run) -> Ending:
        if ending.status == "ok":
            checked = Checked(self.of(run), cited(run))
            if checked.receipts or checked.sources:
                run.record(checked)
        return ending

    def of(self, run: Run) -> tuple[Receipt, ...]:
        """The answer's receipts. Numbers get one only where it should rest on data, and not on general knowledge."""
        state = run.state
        sources = sources_in(run.conversation, run.conversation.prefix.instructions, self.registry)
        receipts = [*link_receipts(state.answer, sources)]
        if _should_rest_on_data(run, sources):
            figures, misplaced = list(figure_receipts(state.answer, sources)), misplaced_figures(run)
            figures = [Receipt("number", each.text, "") if each.text in misplaced else each for each in figures]
            receipts += [each for each in figures if each.source] if _may_be_from_a_picture(run) else figures
        receipts += change_receipts(state.answer, run, self.registry)
        return (*receipts, *quote_receipts(state.answer, run, sources))


def _should_rest_on_data(run: Run, sources: list[Evidence]) -> bool:
    state = run.state
    if state.calls or state.attachments or asks_for_a_calculation(state.input):
        return True
    if not re.search(r"\d", state.answer) or not (results := [each.text for each in sources if each.name != USER]):
        return False
    # A follow-up goes on about what was looked up, unless it has words of its own and none of that.
    own = {term for term in telling_terms(state.answer) if term.isalpha()}
    earlier = [each.text for each in run.conversation.messages()[:-1] if each.role == "assistant"]
    return not own or bool(own & telling_terms("\n".join([*earlier[-2:], *results])[:_RECENT_CHARS]))


def _may_be_from_a_picture(run: Run) -> bool:
    """Whether the answer may rest on a picture, which no check can read: one of this turn, or it has nothing newer."""
    messages = run.conversation.messages()
    asked_at = max((at for at, each in enumerate(messages) if each.role == "user" and not each.nudge), default=0)
    looked_up_at = max((at for at, each in enumerate(messages) if each.role == "tool"), default=0)
    since = asked_at if run.state.calls or run.state.attachments else looked_up_at
    return any(not picture.text for message in messages[since:] for picture in message.pictures)
