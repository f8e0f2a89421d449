"""Posts a request to a model's server, and reads the reply until it ends, stalls or is no longer wanted."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.models.draft import Draft
from longrein.models.endpoint import Endpoint
from longrein.models.payloads import DONE, Payloads
from longrein.models.transport import Exchange, SilenceError
from longrein.models.wires.common import ReplyReader

FIRST_DATA_SECONDS = 660  # DeepSeek may queue a request for ten minutes
STALL_SECONDS = 90
_USAGE_SECONDS = 5  # for the counts that follow the end of a reply


@contextmanager
def posted(endpoint: Endpoint, url: str, headers: dict[str, str], body: Json) -> Iterator[Exchange]:
    given = (*headers.items(), ("Content-Type", "application/json"), *endpoint.options.headers.items())
    exchange = Exchange(url, {name.title(): value for name, value in given}, msgspec.json.encode(body))
    try:
        yield exchange
    finally:
        exchange.abandon()


class Reading(Struct, frozen=True):
    """One reply on its way into a draft. It is hung up on once `until` holds."""

    endpoint: Endpoint
    draft: Draft
    is_self_hosted: bool
    may_be_silent: bool
    until: Callable[[], bool]

    def take(self, exchange: Exchange, reader: ReplyReader, abort: Abort) -> None:
        """A stall is timed from the reply's last piece, so keep-alives do not count."""
        draft, payloads, since = self.draft, Payloads(), time.monotonic()
        seen = (0, False, False)  # how far the reply had got at `since`
        while True:
            patience = self._patience()
            try:
                if (left := since + patience - time.monotonic()) <= 0:
                    raise SilenceError
                chunk = exchange.read(abort, left)
            except (SilenceError, ModelError) as error:
                if draft.finish or draft.closed:
                    break
                if isinstance(error, ModelError):
                    raise
                raise ModelError(say("stalled", self.endpoint.name, f"{patience:g}"), "passing") from None
            for payload in payloads.feed(chunk) if chunk else payloads.end():
                draft.closed |= payload is DONE
                reader.feed(payload)
            if not chunk:
                break
            if not draft.finish and self.until():
                draft.finish = "length"
                break
            if (latest := (draft.progress, bool(draft.finish), draft.closed)) != seen:
                seen, since = latest, time.monotonic()
        if not draft.finish and not (draft.closed and draft.progress):
            raise ModelError(say("reply-incomplete", self.endpoint.name), "passing")

    def _patience(self) -> float:
        draft = self.draft
        if draft.closed or draft.finish:
            return 0.2 if draft.closed else _USAGE_SECONDS
        if chosen := self.endpoint.options.stall_seconds:
            return chosen
        # llama.cpp may send its template's opening of the reply before it has read the prompt.
        if draft.progress and not (self.may_be_silent or draft.is_reading):
            return STALL_SECONDS
        return math.inf if self.is_self_hosted else FIRST_DATA_SECONDS  # a CPU may read a prompt for very long
