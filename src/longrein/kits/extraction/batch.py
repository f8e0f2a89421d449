"""Works through the files: says what that will take, has the crew ask about new ones, and tells of progress."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.cost import counted_cost, price_of
from longrein.core.errors import ToolError
from longrein.core.events import Progressed, RunEnded
from longrein.core.messages import Usage
from longrein.core.protocols import Crew
from longrein.core.run import Run
from longrein.core.side_by_side import side_by_side
from longrein.core.tokens import text_tokens
from longrein.core.words import say
from longrein.formats.readers import Readers
from longrein.kits.extraction.fields import Field, Found, Order, found_from
from longrein.kits.extraction.keeping import Shelf, content_of
from longrein.kits.extraction.listing import located
from longrein.kits.extraction.questions import room_for
from longrein.kits.extraction.table import Table
from longrein.store.sessions import GRID_PREFIX
from longrein.tools.kit import Host

_PROGRESS_SECONDS = 1
_SAMPLES, _SAMPLE_SECONDS = 5, 10
_PROMPT_TOKENS, _TOKENS_A_FIELD = 250, 35
_FAILURES_TO_STOP = 4  # in a row, beyond those that were under way together


class Waiting(Struct, frozen=True):
    """A file that the model has to be asked about."""

    number: int
    is_private: bool


class Batch:
    def __init__(self, host: Host, readers: Readers, run: Run, crew: Crew, order: Order) -> None:
        self._host, self._readers, self._run, self._crew, self._order = host, readers, run, crew, order
        self._lock = threading.Lock()
        self._done = self._failures = 0
        self._began = self._told_at = 0.0
        self._grids = host.grids if run.session_id.startswith(GRID_PREFIX) else None
        self.outage = ""  # why the model was given up on

    def proposed_fields(self, names: Sequence[str]) -> tuple[Field, ...]:
        """Those that the model proposes for the first file that can be read. Raises `ToolError`."""
        cause = ""
        for name in names[:20]:
            try:
                ended = self._piece(name, self._admitted(name)[1])
            except ToolError as error:
                ended = RunEnded("failed", error=str(error))
            if ended.output and ended.output["fields"]:
                return msgspec.convert(ended.output["fields"], tuple[Field, ...])
            cause = f"{name}: {ended.error or say('form-not-filled')}"
            if ended.fault or ended.status != "failed":
                break
        raise ToolError(say("no-fields-proposed", cause.rstrip(".")))

    def fill(self, table: Table) -> None:
        self._order = replace(self._order, fields=tuple(table.fields))
        if self._grids:
            self._grids.list_files(self._run.session_id, table.names, say("file-is-gone"))
        waiting = [each for number in range(len(table.names)) if (each := self._sorted_out(number, table))]
        self._run.record(Progressed(self._outlook(table, waiting), 0, len(waiting)))
        self._began = self._told_at = time.monotonic()

        def ask_about(file: Waiting) -> None:
            self._add(table, file.number, self._asked(table.names[file.number], file.is_private))
            self._tell_progress(len(waiting))

        side_by_side(ask_about, waiting, min(len(waiting), self._crew.at_once) if waiting else 1)

    def _add(self, table: Table, number: int, found: Found, is_known: bool = False) -> None:
        table.add(number, found, is_known)
        if self._grids:
            cells = {field.key: found.rows[0][field.name] for field in table.fields} if found.rows else None
            self._grids.fill(
                self._run.session_id, table.names[number], self._host.secrets.scrubbed(cells), found.problem
            )

    def _admitted(self, name: str) -> tuple[str, bool]:
        """The file's content, and whether it is private. Raises `ToolError` if it may not or cannot be read."""
        file = located(self._host.workspace, name)
        if is_private := self._host.workspace.is_private(file):
            self._host.admit(file, self._run)
        return content_of(file), is_private

    def _sorted_out(self, number: int, table: Table) -> Waiting | None:
        """Fills in a file that is known or out of reach. Any other has to wait for the model."""
        self._run.abort.check()
        try:
            content, is_private = self._admitted(name := table.names[number])
        except ToolError as error:
            self._add(table, number, Found(problem=str(error)))
            return None
        shelf = Shelf(self._run, content, self._crew.model_for(name * is_private).name, self._order.instructions)
        if self._order.is_fresh or not (found := shelf.found(self._order)):
            return Waiting(number, is_private)
        self._add(table, number, found, is_known=True)
        return None

    def _piece(self, name: str, is_private: bool) -> RunEnded:
        arguments = {"path": name, "order": msgspec.to_builtins(self._order)}
        return self._crew.carry_out(name, arguments, name if is_private else "")

    def _asked(self, name: str, is_private: bool) -> Found:
        if stopped := self.outage or self._run.state.budget_spent():
            return Found(problem=stopped)
        ended = self._piece(name, is_private)
        with self._lock:
            if ended.status == "ok":
                self._failures = 0
                return found_from(ended.output, self._order.fields)
            self._failures += ended.fault in ("passing", "final")
            if ended.fault == "account" or self._failures >= self._crew.at_once + _FAILURES_TO_STOP:
                self.outage = self.outage or ended.error or ""
        return Found(problem=ended.error or ended.status)

    def _tell_progress(self, total: int) -> None:
        with self._lock:
            self._done, now = self._done + 1, time.monotonic()
            if now - self._told_at >= _PROGRESS_SECONDS or self._done == total:
                self._told_at, left = now, (now - self._began) / self._done * (total - self._done)
                self._run.record(Progressed(say("time-left", _duration(left)), self._done, total))

    def _outlook(self, table: Table, waiting: Sequence[Waiting]) -> str:
        count = say("count.file" if len(waiting) == 1 else "count.files", f"{len(waiting):,}")
        known = say("known-already", f"{table.known:,}") if table.known else ""
        if not waiting:
            return known or say("nothing-to-read")
        model = self._crew.model_for("private" * all(each.is_private for each in waiting))
        model.profile(self._run.abort)  # a server of the user's own is known to be free once it has been asked
        if price_of(model, Usage(1000, 1000)) == 0:
            return f"{say('will-read-free', count, model.name)} {known}".strip()
        usage = self._usage([table.names[each.number] for each in waiting if not each.is_private])
        price, limits = price_of(model, usage), self._run.state.limits
        cost = counted_cost(usage, price)
        said = [
            say("will-read", count, model.name, f"{float(f'{usage.total_tokens:.2g}'):,.0f}", _dollars(cost)),
            known,
        ]
        said.append(say("cautious-price") if price is None else "")
        if limits.max_cost and self._run.state.counted_cost + cost > limits.max_cost:
            said.append(say("over-budget", f"${limits.max_cost:g}"))
        return " ".join(filter(None, said))

    def _usage(self, names: Sequence[str]) -> Usage:
        """What these files will take, going by a few of them. They are then in the cache, so no time is lost."""
        room, sizes = room_for(self._crew.model_for("").profile(self._run.abort)), list[int]()
        patience = self._run.abort.within(_SAMPLE_SECONDS)
        for name in names[:: -(-len(names) // _SAMPLES) or 1]:
            with suppress(ToolError):
                if not patience.is_due:
                    blocks = self._readers.read(located(self._host.workspace, name), patience).blocks
                    size = sum(text_tokens(block.text) for block in blocks)
                    sizes.append(size if self._order.by_item else min(size, room))
        read, form = sum(sizes) // len(sizes) if sizes else room // 4, _TOKENS_A_FIELD * len(self._order.fields)
        written = read if self._order.by_item else form // 2
        return Usage(len(names) * (_PROMPT_TOKENS + form + read), len(names) * written)


def _dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.095 else f"${max(cost, 0.0001):.1g}"


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"
