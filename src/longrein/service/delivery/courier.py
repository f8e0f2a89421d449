"""Empties the outbox: each place's parcels in their order, and no place held up by another."""

import logging
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from functools import partial

from longrein.core.errors import LongreinError, StoreError, ToolError
from longrein.core.threads import spawn
from longrein.core.words import say
from longrein.engine.runner import Runner
from longrein.kits.web.addresses import AddressGuard, fetchable_hosts
from longrein.machine.homes import digest_of
from longrein.machine.places import CHAT, handle_of
from longrein.machine.settings import Settings
from longrein.machine.text import paragraphs
from longrein.service.delivery.senders import ChannelError, Rate, Sender, worded
from longrein.store.outbox import Letter, Parcel

RETRY_SECONDS = (1, 2, 5, 15, 60, 300, 660, 1800)  # and the last again, until a day has passed
LOST_FILE = "without "  # starts the name of the parcel which says that a file was refused
_GIVE_UP_SECONDS = 86400
_LOOK_SECONDS = 1
_log = logging.getLogger("longrein")


class Courier:
    """Any number of processes may have one. A parcel for a chat is left to one that has that chat's bot."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._outbox = runner, runner.store.outbox
        self.bots: dict[str, Sender] = {}  # by the kind of place
        self._woken = threading.Event()
        self._sent_at = defaultdict[str, deque[float]](deque)

    def post(self, owner: str, about: str, name: str, place: str, letter: Letter) -> None:
        self._outbox.post(self._runner.folder, owner, about, name, place, letter)
        self._woken.set()

    def keep(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            self._woken.wait(_LOOK_SECONDS)
            self._woken.clear()
            try:
                self.send_due()
            except StoreError:  # which the timetable tells of
                continue

    def see_through(self, about: str, seconds: float) -> list[Parcel]:
        """Sends until all about one thing has gone or failed, or would have to wait for longer than that."""
        give_up = time.time() + seconds
        while True:
            self._woken.clear()
            firsts = {each.place: each for each in self._outbox.first_in_line(self._runner.folder)}
            parcels = self._outbox.about(about)
            ahead = [firsts[each.place] for each in parcels if each.state == "waiting" and each.place in firsts]
            if not any(each.holder or max(each.due, time.time()) < give_up for each in ahead):
                return parcels
            self._send(ahead)
            self._woken.wait(0.1)

    def send_due(self) -> None:
        self._send(self._outbox.first_in_line(self._runner.folder))

    def _send(self, parcels: list[Parcel]) -> None:
        for parcel in parcels:
            kind = parcel.place.partition(":")[0]
            if (kind in self.bots or not kind.startswith(CHAT)) and (letter := self._outbox.claim(parcel)):
                spawn(partial(self._carry, parcel, letter))

    def _carry(self, parcel: Parcel, letter: Letter) -> None:
        with suppress(StoreError):  # its hold runs out, and it is taken up again
            try:
                self._take_steps(parcel, letter)
            except StoreError:
                raise
            except Exception as error:
                self._note_failure(parcel, letter, error)
            else:
                self._outbox.end(parcel, "")
        self._woken.set()

    def _take_steps(self, parcel: Parcel, letter: Letter) -> None:
        kind, _, address = parcel.place.partition(":")
        if parcel.owner:
            check_reach(parcel.place, self._runner.host.settings)
        sender = self.bots.get(kind) or sender_for(kind, self._runner.host.settings)
        for number, step in list(enumerate(sender.steps(address, letter)))[parcel.steps :]:
            self._keep_pace(parcel.place, sender.rate(address))
            try:
                step.send(digest_of(f"{parcel.about} {parcel.name} {parcel.place} {number}"))
            except ChannelError as error:
                if error.may_pass or not step.file:
                    raise
                cause = self._runner.secrets.redact(str(error))
                missing = Letter(worded(letter, say("file-missing-refused", step.file, cause)))
                self.post(parcel.owner, parcel.about, f"{LOST_FILE}{step.file}", parcel.place, missing)
            self._outbox.note_step(parcel, number + 1)

    def _keep_pace(self, place: str, rate: Rate) -> None:
        times = self._sent_at[place]
        if len(times) >= rate.messages:
            time.sleep(max(0, times.popleft() + rate.seconds - time.monotonic()))
        times.append(time.monotonic())

    def _note_failure(self, parcel: Parcel, letter: Letter, error: Exception) -> None:
        cause = self._runner.secrets.redact(cause_of(error))
        if isinstance(error, ChannelError) and error.may_pass and time.time() - parcel.posted_at < _GIVE_UP_SECONDS:
            wait = RETRY_SECONDS[min(parcel.attempts, len(RETRY_SECONDS) - 1)]
            self._outbox.put_off(parcel, cause, min(max(wait, error.wait), RETRY_SECONDS[-1]))
            return
        lost = paragraphs(letter.subject, worded(letter, say("not-delivered", handle_of(parcel.place), cause)))
        if letter.if_lost not in ("", parcel.place):
            self.post(parcel.owner, parcel.about, f"lost {parcel.key}", letter.if_lost, Letter(lost))
        self._outbox.end(parcel, cause)
        _log.warning("%s", lost)


def sender_for(kind: str, settings: Settings) -> Sender:
    if kind == "mail":
        from longrein.service.delivery.mail import Mail

        return Mail(settings)
    from longrein.service.delivery.robots import DingTalkRobot, FeishuRobot, Webhook, WeComRobot

    return {"webhook": Webhook(), "feishu": FeishuRobot(), "dingtalk": DingTalkRobot(), "wecom": WeComRobot()}[kind]


def check_reach(place: str, settings: Settings) -> None:
    """Keeps a user's webhook on the public internet. With https, a name that turns inward fails its certificate."""
    from httpx2 import URL

    kind, _, address = place.partition(":")
    if kind == "mail" or kind.startswith(CHAT):
        return
    url, guard = URL(address), AddressGuard(fetchable_hosts(settings))
    port = url.port or (443 if url.scheme == "https" else 80)
    if guard.allows(url.host, port):
        return
    if url.scheme != "https":
        raise ChannelError(say("users-need-https"))
    try:
        guard.addresses(url.raw_host.decode(), port)
    except ToolError as error:
        raise ChannelError(str(error), may_pass="resolved" in str(error)) from None


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, LongreinError) else f"{type(error).__name__}: {error}"
