"""One user's schedules, as every front end lists, saves and runs them."""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from longrein.core import events as ev
from longrein.core.abort import Abort
from longrein.core.errors import ConfigError, NotFoundError
from longrein.core.messages import Json
from longrein.core.words import say
from longrein.engine.following import from_now
from longrein.engine.runner import Runner, unheard
from longrein.machine.boundary import Boundary
from longrein.machine.places import MAILBOX, checked_place, handle_of
from longrein.service.delivery.courier import check_reach
from longrein.service.scheduler import StoredSchedules, checked_name, listed, scheduler_of
from longrein.service.schedules.reports import RESULT, about, delivery_faults
from longrein.service.schedules.times import coming_times, interval_of, local_zone
from longrein.service.schedules.timetable import Timetable, trouble_with
from longrein.service.settings import SMTP_URL, TEMPORAL_ADDRESS
from longrein.store.schedules import Job, Schedule

MOST_ROUTINES, MOST_PLACES = 50, 10
_SHORTEST_SECONDS = 60
_DELIVERY_SECONDS = 12  # for retries while someone waits. A service takes over after that


class Outcome(Struct, frozen=True):
    done: list[str]
    faults: list[str]


class Routines(Struct, frozen=True):
    runner: Runner  # the user's
    timetable: Timetable
    submit: Callable[[str], None] | None = None  # in a service, which carries runs out

    @classmethod
    def of(cls, runner: Runner, boundary: Boundary) -> "Routines":
        """Where no service is running in this process."""
        return cls(runner.within(boundary), Timetable(runner, unheard))

    def schedules(self) -> dict[str, Schedule]:
        return self.runner.store.schedules.of_user(self.runner.folder, self.runner.host.boundary.user)

    def named(self, name: str) -> Schedule:
        if not (schedule := self.schedules().get(name)):
            raise NotFoundError(say("no-such-schedule", name))
        return schedule

    def jobs(self) -> dict[str, Job | None]:
        return {name: each.job for name, each in self.schedules().items()}

    def listed(self) -> Json:
        return {name: listed(each, self.runner.store) for name, each in self.schedules().items()}

    def local_zone(self) -> str:
        return local_zone()

    def chat_of(self, session: str) -> str:
        return self.runner.store.places.chat_of(session)

    def known_places(self) -> dict[str, str]:
        """Those that the user has named or sends to already, by their handles."""
        named = self.runner.store.places.named_by(self.runner.host.boundary.user, self.runner.folder)
        used = [place for job in self.jobs().values() if job for place in job.to]
        return {handle_of(place): place for place in (*named, *used)}

    def place_written(self, written: str) -> str:
        """The place that a person means by a handle or an address. Raises `ConfigError`."""
        kind = "mail:" if MAILBOX.fullmatch(written) else "webhook:" if written.startswith("http") else ""
        return self.known_places().get(written) or checked_place(kind + written)

    def place_for(self, written: str, session: str) -> str:
        written, known = written.strip(), self.known_places()
        if written.lower() == "here" and (chat := self.chat_of(session)):
            return chat
        with suppress(ConfigError):
            address = (place := self.place_written(written)).partition(":")[2]
            whole = rf"(?<![\w.+'@/-]){re.escape(address)}(?![\w@/=%-]|[.?#:&][\w/])"
            is_typed = (re.search(whole, each, re.ASCII | re.IGNORECASE) for each in self._users_words(session))
            if place in known.values() or any(is_typed):
                return place
        raise ConfigError(
            f"Nothing can be sent to {written[:80]!r}: only to a mail address or a webhook that the user has typed. "
            f"Ask them for it{', or use one of: ' + ', '.join(known) if known else ''}."
        )

    def coming(self, name: str, job: Job, after: float) -> list[str]:
        checked_name(name)
        if len(self.schedules().keys() - {name}) >= MOST_ROUTINES or len(job.to) > MOST_PLACES:
            raise ConfigError(say("too-many-routines", MOST_ROUTINES, MOST_PLACES))
        if 0 < interval_of(job) < _SHORTEST_SECONDS or len(job.cron.split()) > 5:
            raise ConfigError(say("routine-too-often"))
        for place in job.to if self.runner.host.boundary.user else ():
            check_reach(place, self.runner.host.settings)
        if not (times := coming_times(job, after)):
            raise ConfigError(say("time-has-passed"))
        return times

    def caveats(self, job: Job) -> list[str]:
        settings = self.runner.host.settings
        is_served = self.submit or settings.text(TEMPORAL_ADDRESS)
        lacks_mail = any(each.startswith("mail:") for each in job.to) and not settings.text(SMTP_URL)
        no_mail = say("routine-needs-mail") if self.submit else say("mail-not-set-up")
        return [say("routine-needs-service")] * (not is_served) + [no_mail] * lacks_mail

    def save(self, name: str, job: Job) -> None:
        store, folder, old = self.runner.store, self.runner.folder, self.schedules().get(name)
        keeps_its_times = old and old.job and (old.job.cron, old.job.zone) == (job.cron, job.zone)
        if not keeps_its_times:
            self.coming(name, job, time.time())
        if old and (keeps_its_times or old.fired_at is not None):
            store.schedules.change(old, job)
            return
        if old:  # Temporal has its old times
            self.remove(name)
        StoredSchedules(store, folder, self.runner.host.boundary.user).add_schedule(name, job)

    def remove(self, name: str) -> None:
        schedule = self.named(name)
        scheduler_of(self.runner.host.settings, self.runner.store, self.runner.folder, schedule).remove_schedule(name)
        if schedule.last and schedule.last.state == "running" and schedule.last.run_id:
            self.runner.cancel(schedule.last.run_id)

    def run_now(self, name: str, abort: Abort) -> str:
        def follow(run_id: str) -> None:
            result = from_now(self.runner, run_id, None)(abort, unheard)
            is_private = self.runner.store.sessions.is_private(result.session_id)
            answers.append(say("answer-is-private", run_id) if is_private else result.answer)

        answers: list[str] = []
        if not self.submit:
            outcome = self.carry_out(name, follow)
            return "\n".join([*answers, *outcome.done, *outcome.faults])
        if (last := self.timetable.fire_by_hand(self.named(name)).last) and last.run_id:
            self.submit(last.run_id)
        return say("routine-started", name)

    def carry_out(self, name: str, follow: Callable[[str], None]) -> Outcome:
        """Runs it and delivers it in this process. `follow` carries its run on."""
        schedule = self.timetable.fire_by_hand(self.named(name))
        assert schedule.last
        if schedule.last.run_id:
            follow(schedule.last.run_id)
            self.timetable.settle(schedule)
        elif not self.timetable.make_digest(schedule):
            return Outcome([], [say("routine-is-running", name)])
        parcels = self.timetable.courier.see_through(about(schedule, schedule.last.due), _DELIVERY_SECONDS)
        sent = [each for each in parcels if each.name.startswith(RESULT) and each.state == "sent"]
        trouble = trouble_with(self.timetable.current(schedule), self.runner.store)
        faults = delivery_faults(parcels) or [trouble] * bool(trouble)
        return Outcome([say("delivered", handle_of(each.place)) for each in sent], faults)

    def _users_words(self, session: str) -> list[str]:
        """What the user has typed in a session, without its attachments, notes or results."""
        words = []
        for event in self.runner.store.read(session):
            match event:
                case ev.RunStarted(input=text) | ev.Steered(text=text):
                    words.append(text)
                case ev.ApprovalDecided():
                    words += [event.answer, event.reason]
                case ev.Seeded():
                    words += [turn.text for turn in event.turns if turn.role == "user"]
        return words
