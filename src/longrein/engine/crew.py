"""The crew of a call that works in pieces: this process's threads, or the fleet's workers."""

import hashlib
from collections import OrderedDict
from functools import cached_property

import msgspec
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.budget import Share
from longrein.core.cost import counted_cost, price_of
from longrein.core.errors import SessionBusyError
from longrein.core.messages import Json, ToolCall, Usage
from longrein.core.protocols import Model
from longrein.core.run import Run
from longrein.core.state import RunState
from longrein.engine.asking import Asked
from longrein.engine.pieces import model_for
from longrein.engine.relay import Relay
from longrein.engine.runner import Fleet, Runner
from longrein.machine.settings import Setting

AT_ONCE = Setting("LONGREIN_AT_ONCE", "Files that an [extraction](extraction.md#speed-and-cost) has under way together")
USUAL_AT_ONCE, FLEET_AT_ONCE, MOST_AT_ONCE = 16, 64, 256
_A_LARGE_PIECE = Usage(12_000, 2000)


class Hands:
    """Is the run's `crew` within a `with` block, during which the run's own clock stands still."""

    def __init__(self, runner: Runner, parent: Run, call: ToolCall) -> None:
        self._runner = replace(runner, workflow=None, output=None, setup={}, has_own_deps=False, _idle=OrderedDict())
        self._parent, self._call = parent, call
        # The arguments may tell of a private file that was read before. What one piece reads, no other sees.
        self._read_before = parent.conversation.private_paths[:1]

    def __enter__(self) -> None:
        self._parent.crew = self
        self._parent.abort.allow(None)

    def __exit__(self, *_: object) -> None:
        self._parent.crew = None
        self._parent.start_clock()

    @cached_property
    def at_once(self) -> int:
        if chosen := self._runner.host.settings.number(AT_ONCE, least=1):
            return min(int(chosen), MOST_AT_ONCE)
        if self.model_for("").profile(self._parent.abort).takes_turns:
            return 1
        return FLEET_AT_ONCE if self._runner.fleet else USUAL_AT_ONCE

    def model_for(self, private_file: str) -> Model:
        return model_for(self._runner.models, bool(private_file or self._read_before))

    def carry_out(self, label: str, arguments: Json, private_file: str) -> ev.RunEnded:
        runner, parent, call = self._runner, self._parent, self._call
        session = f"{parent.id}.{hashlib.sha256(msgspec.json.encode([call.id, arguments])).hexdigest()[:16]}"
        asked = Asked(
            label,
            user=parent.state.user,
            context=parent.state.data,
            limits=parent.state.limits,
            piece=ToolCall(call.name, arguments),
            parent=parent.id,
            private_paths=[*self._read_before, *filter(None, [private_file])],
        )
        is_new, relay = session not in parent.state.children, Relay(parent, session, call.id, RunState())
        if is_new:
            parent.record(ev.ChildStarted(session, call.id, label, is_piece=True))
        if runner.fleet and not asked.private_paths:  # a private file stays on this machine
            self._hand_to(runner.fleet, asked, relay)
        elif not is_new:
            self._catch_up(relay)
        while not relay.state.ended:
            self._carry_on(asked, relay)
        if not parent.state.children[session].status:
            parent.record(
                ev.ChildEnded(session, relay.state.run_id, relay.state.status, stayed_inside=True, is_piece=True)
            )
        parent.abort.check()
        return relay.state.ended

    def _carry_on(self, asked: Asked, relay: Relay) -> None:
        runner, parent = self._runner, self._parent
        try:
            if relay.state.run_id:
                runner.resume(relay.state.run_id, None, None, parent.abort.inner(), relay.note, parent)
            else:
                runner.start(asked, relay.session, parent.abort.inner(), relay.note, parent)
        except SessionBusyError:  # a worker has it after all, or a dead machine's lease has yet to run out
            parent.abort.sleep(runner.store.poll_seconds)
        if not relay.state.ended:
            self._catch_up(relay)

    def _hand_to(self, fleet: Fleet, asked: Asked, relay: Relay) -> None:
        """A worker cannot see the budget, so a share is held for as long as it has the piece."""
        parent, state, limits = self._parent, self._parent.state, self._parent.state.limits
        cost = counted_cost(_A_LARGE_PIECE, price_of(self.model_for(""), _A_LARGE_PIECE))
        share = Share([each.state for each in parent.lineage], _A_LARGE_PIECE.total_tokens, cost)
        with parent.reservations.of(share, parent.abort):
            if not state.budget_spent():
                left = replace(
                    limits,
                    max_cost=limits.max_cost and max(1e-9, limits.max_cost - state.counted_cost),
                    max_tokens=limits.max_tokens and max(1, limits.max_tokens - state.usage.total_tokens),
                )
                fleet.carry_out(self._runner, replace(asked, limits=left), relay.session, parent.abort)
            self._catch_up(relay)

    def _catch_up(self, relay: Relay) -> None:
        events = self._runner.store.read(relay.session)
        relay.state = RunState.fold(events)
        relay.catch_up(events)
