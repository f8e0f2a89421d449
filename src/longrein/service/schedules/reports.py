"""What a schedule sends: its result to its places, and word of any trouble to its owner."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import ApprovalRequested
from longrein.core.words import say
from longrein.machine.homes import digest_of
from longrein.machine.places import handle_of
from longrein.machine.text import paragraphs
from longrein.service.delivery.courier import LOST_FILE, Courier
from longrein.service.delivery.letters import ASKS, HOW_TO_SEND, Writer
from longrein.store.outbox import Letter, Parcel
from longrein.store.schedules import Job, Schedule

RESULT = "result"  # starts the name of a parcel with a result
_NOTHING = "NOTHING TO REPORT"
_UNATTENDED = (
    "This is a routine's run, and nobody is there to ask. Do the work once, now. Sending your answer on is seen to "
    "for you, so write it as the message itself. Put today's date in a new file's name, and replace no earlier one."
)


def instructions_for(job: Job) -> str:
    quiet = f"If there is nothing to report, answer with just these words: {_NOTHING}" if job.quiet else ""
    return paragraphs(f"{_UNATTENDED} {HOW_TO_SEND}" if job.to else "", quiet)


def about(schedule: Schedule, due: float) -> str:
    """The name under which the outbox has one firing's parcels."""
    return digest_of(f"{schedule.workspace} {schedule.name} {due}")


def delivery_faults(parcels: list[Parcel]) -> list[str]:
    """A sentence on each result, or file of one, that has not arrived."""
    faults = []
    for parcel in parcels:
        place = handle_of(parcel.place)
        if parcel.name.startswith(LOST_FILE):
            faults.append(say("file-not-delivered", parcel.name.removeprefix(LOST_FILE), place))
        elif parcel.name.startswith(RESULT) and parcel.state == "failed":
            faults.append(say("not-delivered", place, parcel.error))
        elif parcel.name.startswith(RESULT) and parcel.state == "waiting":
            faults.append(f"{say('not-delivered-yet', place)} {parcel.error}".strip())
    return faults


class Report(Struct, frozen=True):
    """Of one firing. Each letter is posted once, however often a crash makes it be written."""

    courier: Courier
    writer: Writer
    schedule: Schedule
    job: Job
    due: float

    def answered(self, run_id: str) -> None:
        if self.job.to and not (self.job.quiet and _says_nothing(self.writer.runner.state_of(run_id).answer)):
            self._post(RESULT, self.job.to, self.writer.answer(run_id))

    def digested(self, report: Path, attempt: int) -> None:
        """A later attempt has a report of its own, on the items that failed before."""
        if self.job.to:
            files, missing = self.writer.packed([report])
            text = files[0].data.decode() if files else self.writer.words(missing[0])
            self._post(f"{RESULT} {attempt}", self.job.to, Letter(text, facts={"status": "ok"}))

    def failed(self, cause: str, is_final: bool) -> None:
        sentence = say("routine-failed") if is_final else say("routine-will-retry")
        self._tell(f"failed {is_final}", "failed", sentence, cause if self.job.chat else say("see-routines"))

    def missed(self, due: float) -> None:
        self._tell("missed", "missed", say("routine-missed", self._time_of(due)))

    def waits(self, run_id: str, request: ApprovalRequested) -> None:
        if self.job.chat:
            self._post(f"{ASKS}{request.id}", (self.job.chat,), self.writer.asking(run_id, request))
        else:
            self._tell("waits", "waiting", say("routine-waits"), say("see-routines"))

    def _tell(self, name: str, status: str, *sentences: str) -> None:
        """Tells the chat that it was made in. With none, its places are told, in words that anyone may read."""
        places = (self.job.chat,) if self.job.chat else self.job.to
        self._post(name, places, replace(self.writer.notice(*sentences), facts={"status": status}))

    def _post(self, name: str, places: tuple[str, ...], letter: Letter) -> None:
        schedule = self.schedule
        letter = replace(
            letter,
            subject=f"{schedule.name} · {self._time_of(self.due)}",
            facts=letter.facts | {"routine": schedule.name, "due": self.due},
            if_lost=self.job.chat,
        )
        for place in places:
            is_a_chat = not place.startswith(("mail:", "webhook:"))  # which has no subject
            headed = replace(letter, text=paragraphs(f"**{schedule.name}**", letter.text)) if is_a_chat else letter
            self.courier.post(schedule.owner, about(schedule, self.due), name, place, headed)

    def _time_of(self, due: float) -> str:
        return f"{datetime.fromtimestamp(due, ZoneInfo(self.job.zone)):%Y-%m-%d %H:%M}"


def _says_nothing(answer: str) -> bool:
    return answer.strip(" \n.。*`\"'").upper() in (_NOTHING, "")
