"""Receipts for a run's answer, as a review. It never costs a request."""

from msgspec import Struct

from longrein.core.events import Checked, Receipt
from longrein.core.hooks import Ending
from longrein.core.run import Run
from longrein.guards.receipts.check import asks_for_a_calculation, figure_receipts, link_receipts, sources_in
from longrein.guards.receipts.citations import cited, quote_receipts
from longrein.guards.receipts.claims import change_receipts
from longrein.tools.registry import Registry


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
        state, messages = run.state, run.conversation.messages()
        sources = sources_in(run.conversation, run.conversation.prefix.instructions, self.registry)
        receipts = [*link_receipts(state.answer, sources)]
        rests_on_data = state.calls or state.attachments
        has_looked = any(not picture.text for message in messages for picture in message.pictures)  # which no check can
        if (rests_on_data or asks_for_a_calculation(state.input, bool(run.conversation.results))) and not has_looked:
            receipts += figure_receipts(state.answer, sources)
        receipts += change_receipts(state.answer, run, self.registry)
        return (*receipts, *quote_receipts(state.answer, run, sources))
