"""Tells a parent what its child run does, as it happens."""

import time

from msgspec import Struct
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.messages import Delta
from longrein.core.run import Run
from longrein.core.state import RunState


class Relay(Struct):
    parent: Run
    session: str
    key: str
    state: RunState

    def __call__(self, item: ev.Event | Delta) -> None:
        if isinstance(item, ev.FromSubagent):
            self.parent.pass_on(replace(item, depth=item.depth + 1))
            return
        if isinstance(item, ev.Event) or item.kind != "wait":
            caller = self.parent.state.calls.get(self.key)
            tool = caller.call.name if caller else ""
            self.parent.pass_on(ev.FromSubagent(tool, self.key, item, run_id=self.parent.id, at=time.time()))
        self.note(item)

    def note(self, item: ev.Event | Delta) -> None:
        """Takes in what the parent's log must have, and passes nothing on to its stream."""
        if isinstance(item, ev.Event):
            self.state.apply(item)
            self.catch_up([item])

    def catch_up(self, events: list[ev.Event]) -> None:
        """Copies a child's news to its parent. Spending goes as a total, so that no crash can lose or double any."""
        parent, state = self.parent, self.state
        for event in events:
            if isinstance(event, ev.MarkedPrivate) and event.path not in parent.conversation.private_paths:
                parent.record(ev.MarkedPrivate(event.path))
            elif isinstance(event, ev.Warned):
                parent.warn(event.kind, event.text)
        known = parent.state.children[self.session]
        if (known.usage, known.counted_cost) != (state.usage, state.counted_cost):
            parent.record(ev.ChildSpent(self.session, state.usage, state.counted_cost, state.cost is not None))
