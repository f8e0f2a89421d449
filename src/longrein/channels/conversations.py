"""Keeps a bot connected, stores what linked users send it, and has each speaker's messages dealt with in turn."""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial

from msgspec.structs import replace

from longrein.channels.bot import Bot
from longrein.channels.speaker import Speaker
from longrein.core.bugs import report_bug
from longrein.core.errors import SessionBusyError, StoreError
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.machine.text import well_formed
from longrein.service.delivery.courier import cause_of
from longrein.service.delivery.letters import OpenRequests
from longrein.service.delivery.senders import ChannelError
from longrein.service.service import Service
from longrein.store.inbox import Incoming, Received

_RECONNECT_SECONDS = (0, 1, 2, 5, 15, 30)
_LOOK_SECONDS = 0.05  # while a run is under way
_STEADY_SECONDS = 5  # a connection that lasted so long was a good one
_STRANGERS_KEPT = 10
_log = logging.getLogger("longrein")


class Conversations:
    def __init__(self, bot: Bot, service: Service) -> None:
        self._bot, self._service, self._store = bot, service, service.store
        self._id, self._requests = f"{bot.name}:{bot.id}", OpenRequests()
        self._woken, self._busy = threading.Event(), set[tuple[str, str, str]]()
        self._is_stopped = False
        self.strangers = deque[str](maxlen=_STRANGERS_KEPT)  # the latest senders who were linked to no user

    def stop(self) -> None:
        self._is_stopped = True
        self._bot.hang_up()

    @property
    def _goes_on(self) -> bool:
        return not (self._is_stopped or self._service.stopping.is_set())

    def keep_listening(self) -> None:
        faults, failures = self._service.channel_faults, 0
        while self._goes_on:
            began, wait = time.monotonic(), 0.0
            try:
                self._bot.listen(self._take, self._note_connection)
            except Exception as error:  # a reply of another shape than was documented, too
                if self._is_stopped:
                    return
                cause = self._service.runner.secrets.redact(cause_of(error))
                is_final = isinstance(error, ChannelError) and not error.may_pass
                if is_final or (failures > 1 and faults.get(self._bot.name) != cause):
                    _log.warning(say("bot-gave-up" if is_final else "bot-reconnecting", self._bot.name, cause))
                    faults[self._bot.name] = cause
                if is_final:
                    return
                wait = error.wait if isinstance(error, ChannelError) else 0
            failures = 0 if time.monotonic() - began > _STEADY_SECONDS else failures
            self._service.stopping.wait(max(wait, _RECONNECT_SECONDS[min(failures, len(_RECONNECT_SECONDS) - 1)]))
            failures += 1

    def keep_answering(self) -> None:
        while not self._service.stopping.wait(_LOOK_SECONDS) and self._goes_on:
            self._woken.wait(1)
            self._woken.clear()
            with suppress(StoreError):  # which the timetable tells of
                self._hand_out()

    def _note_connection(self) -> None:
        self._service.channel_faults.pop(self._bot.name, None)

    def _take(self, read: Callable[[], Incoming | None]) -> None:
        if self._is_stopped:  # so that the message is not acknowledged, and comes again to any bot that follows
            raise ChannelError("The bot has been stopped.")
        try:
            message = read()
        except (LookupError, TypeError, ValueError, AttributeError) as error:  # it would only come again
            _log.warning(say("message-unreadable", self._bot.name, type(error).__name__))
            return
        if not message:
            return
        if (owner := self._store.users.behind(account := f"{self._bot.name}:{message.sender}")) is None:
            self.strangers.append(message.sender)
            _tell_of_stranger(account)
            return
        text = self._service.runner.secrets.redact(well_formed(message.text).strip())
        self._store.inbox.put(self._service.runner.folder, self._id, owner, replace(message, text=text))
        self._woken.set()

    def _hand_out(self) -> None:
        by_speaker, busy = defaultdict[tuple[str, str, str], list[Received]](list), self._busy.copy()
        for received in self._store.inbox.open(self._service.runner.folder):
            if received.bot == self._id:
                by_speaker[received.owner, received.message.chat, received.message.sender].append(received)
        for key in by_speaker.keys() - busy:
            self._busy.add(key)
            spawn(partial(self._deal_with, key, by_speaker[key]))
        if busy:
            self._woken.set()

    def _deal_with(self, key: tuple[str, str, str], messages: list[Received]) -> None:
        try:
            with suppress(StoreError, SessionBusyError):  # they are still there at the next look
                if Speaker(self._bot, self._service, self._requests, *key).deal_with(messages):
                    self._woken.set()
        except Exception as error:
            report_bug(f"A message in {self._bot.name}", error, self._service.runner.secrets.redact)
        finally:
            self._busy.discard(key)


@lru_cache(1000)
def _tell_of_stranger(account: str) -> None:
    _log.warning(say("stranger-wrote", account, account))
