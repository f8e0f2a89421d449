"""The second fold of the log: what the model sees of a session.

Whatever the events were, `messages()` starts with a user message, holds the current request word for word, and has
exactly one result straight after each call. That holds by construction: a call and its result enter together, and
a cut never falls between them.
"""

import bisect
from collections.abc import Sequence
from itertools import groupby, takewhile
from operator import eq

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.messages import Message, Part, Source, ToolSpec
from longrein.core.tokens import first_of

PAGING_TOOL = "result_read"
STAMPS = "file_stamps"  # in a result's data: the files that it shows, each with its stamp
OUTCOME_UNKNOWN = "The call was interrupted and its outcome is unknown. Check what it did before you repeat it."
WITHDRAWN = "[This result was removed at the user's request.]"
UNDONE = "[The user undid your changes to these files, which are now as they were before: {paths}]"
REDONE = "[The user took back their undo, so your changes to these files are in place again: {paths}]"
BROKE_OFF = "[This answer was cut off here.]"
ADDED = "[While you worked on this, the user said:]"
QUOTED_HEADING = "[The user's last messages in it, word for word. A later one may correct an earlier.]"
UNDERSTOOD = "Understood."  # put between two turns of the user's, since many templates need turns to alternate
NOTES_HEADING = "[Your notes from earlier sessions, newest last. Follow the user's preferences in them.]"
SUMMARY_HEADING = "[Summary of the earlier conversation. It is a record, not a new request.]"
PARTIAL_ANSWER_REQUEST = (
    "Stop here: {reason}. Call no more tools. Tell the user what you have found so far and what is still open, "
    "in the language that they wrote in."
)


class StoredResult(Struct):
    seq: int
    length: int
    shown: int
    withdrawn: bool = False
    parts: tuple[Part, ...] = ()
    sources: tuple[Source, ...] = ()


class Conversation(Struct):
    prefix: ev.Configured = field(default_factory=lambda: ev.Configured("", ()))
    request: Message | None = None
    history: list[Message] = []
    summary: str = ""
    quoted: tuple[str, ...] = ()
    said: list[Message] = []  # by the user during the current request, and not yet made part of it
    results: dict[str, StoredResult] = {}
    has_hidden_text: bool = False  # some result can only be read whole through the paging tool
    open_run: str = ""
    private_paths: list[str] = []
    recalled: set[str] = set()  # the notes that are in view
    ever_recalled: set[str] = set()
    notes: list[str] = []  # their text
    plan: tuple[ev.PlanItem, ...] = ()
    answered_by: set[str] = set()  # every tool that has given a result
    stamps: dict[str, str] = {}  # of each file, when the model last had it in view
    made: dict[str, ev.Entry] = {}  # the files that the session has made, as it last left them
    recognised: dict[str, str] = {}  # pictures' text, by digest
    warned: set[str] = set()  # the kinds of warning that the user has had
    has_outside_child: bool = False  # one that may have passed on a stranger's words
    grants: set[str] = set()
    windows: dict[str, int] = {}
    token_ratios: dict[str, float] = {}  # a model's count over our estimate
    last_input_tokens: int = 0
    _estimate: int = 0
    _question: str = ""
    _cut_off: Message | None = None

    def messages(self) -> list[Message]:
        messages = list(self.history)
        if self.request and not self._holds_request():
            messages.insert(0, self.request)
        if self.summary:
            if messages[0].role == "user":
                messages.insert(0, Message("assistant", UNDERSTOOD))
            messages.insert(0, Message("user", f"{SUMMARY_HEADING}\n{with_quotes(self.summary, self.quoted)}"))
        return messages

    def changes_in(
        self, instructions: str, tools: tuple[ToolSpec, ...], messages: Sequence[Message]
    ) -> ev.RequestChanges | None:
        """How a request differs from the conversation. Only a summary's does, or one that middleware has changed."""
        own, prefix = self.messages(), self.prefix
        if (instructions, tools, list(messages)) == (prefix.instructions, prefix.tools, own):
            return None
        kept = sum(takewhile(bool, map(eq, own, messages)))
        new_instructions = None if instructions == prefix.instructions else instructions
        return ev.RequestChanges(
            kept, tuple(messages[kept:]), new_instructions, None if tools == prefix.tools else tools
        )

    def as_sent(self, changes: ev.RequestChanges | None) -> tuple[str, tuple[ToolSpec, ...], list[Message]]:
        own, prefix = self.messages(), self.prefix
        changes = changes or ev.RequestChanges(len(own))
        instructions = prefix.instructions if changes.instructions is None else changes.instructions
        tools = prefix.tools if changes.tools is None else changes.tools
        return instructions, tools, [*own[: changes.kept], *changes.messages]

    def window_of(self, model: str, told: int | None) -> int | None:
        """The smaller of the context window that a model's server told, and the one that it turned out to have."""
        return min(filter(None, (told, self.windows.get(model))), default=None)

    def latest_results(self) -> tuple[str, ...]:
        """The call ids of the newest step whose results the model can still see."""
        calls = [(m.seq, m.calls[0].id) for m in self.history if m.role == "tool"]
        in_view = [(seq, key) for seq, key in calls if key in self.results and self.results[key].shown]
        return tuple(key for seq, key in in_view if seq == in_view[-1][0])

    def apply(self, event: ev.Event) -> None:
        match event:
            case ev.RunStarted():
                if self.request and not self._holds_request():  # a compaction kept it, and this may correct it
                    self.history.insert(0, self.request)
                if event.forgets_from:
                    self.history = [message for message in self.history if message.seq < event.forgets_from]
                    self.recalled, self.stamps = set(), {}
                self.open_run, self.said = event.run_id, []
                self.request = Message("user", _request_text(event), seq=event.seq, pictures=event.pictures)
                self.history.append(self.request)
            case ev.Recalled() if self.request and event.text:
                self._reword_request(f"{event.text}\n\n{self.request.text}")
                self.recalled.update(event.notes)
                self.ever_recalled.update(event.notes)
                self.notes.append(event.text)
            case ev.Seeded():
                turns = [ev.Turn("user", "Hello."), *event.turns] if event.turns[0].role != "user" else event.turns
                for role, alike in groupby(turns, lambda turn: turn.role):
                    self.history.append(Message(role, "\n\n".join(turn.text for turn in alike), seq=event.seq))
                if self.history[-1].role == "user":
                    self.history.append(Message("assistant", UNDERSTOOD, seq=event.seq))
            case ev.Steered():
                text = _with_attachments(event.attachments, event.text)
                self.history.append(Message("user", text, seq=event.seq, pictures=event.pictures))
                self.said.append(self.history[-1])
            case ev.CutOff(stays=True):
                self._cut_off = Message("assistant", f"{event.text}\n{BROKE_OFF}", seq=event.seq)
            case ev.Recognised():
                self._recognised(event)
            case ev.Planned():
                self.plan = event.items
            case ev.Warned():
                self.warned.add(event.kind)
            case ev.ChildEnded():
                self.has_outside_child |= not event.stayed_inside
            case ev.Configured():
                self.prefix = replace(event, seq=0, run_id="", at=0)
            case ev.ModelRequested():
                self._estimate = event.estimate
            case ev.ModelReplied():
                self._replied(event)
            case ev.ToolFinished():
                self._finished(event)
            case ev.FilesChanged():
                self._files_changed(event)
            case ev.Nudged():
                if event.retracts and self.history and self.history[-1].role == "assistant":
                    self.history.pop()
                self.history.append(Message("user", event.text, seq=event.seq, nudge=True))
            case ev.LimitReached():
                self.history.append(Message("user", PARTIAL_ANSWER_REQUEST.format(reason=event.reason), seq=event.seq))
            case ev.Compacted():
                self._compacted(event)
            case ev.Withdrawn():
                self._withdrawn(event)
            case ev.MarkedPrivate():
                self.private_paths.append(event.path)
            case ev.ApprovalRequested(kind="question"):
                self._question = event.preview
            case ev.ApprovalDecided():
                self._decided(event)
            case ev.Forked():
                self.grants.clear()
                self.made.clear()
            case ev.Undone() | ev.Redone() if event.paths:
                self.stamps = {path: stamp for path, stamp in self.stamps.items() if path not in event.paths}
                note = (UNDONE if isinstance(event, ev.Undone) else REDONE).format(paths=first_of(event.paths, 20))
                self.history.append(Message("user", note, seq=event.seq, nudge=True))
                self.history.append(Message("assistant", UNDERSTOOD, seq=event.seq))
            case ev.WindowLearned():
                self.windows[event.model] = event.tokens
            case ev.RunEnded():
                self._ended(event)

    def without_notes(self, text: str) -> str:
        """A request as the user wrote it."""
        for recalled in self.notes:
            text = text.removeprefix(f"{recalled}\n\n")
        return text

    def _ended(self, event: ev.RunEnded) -> None:
        if self._cut_off:
            bisect.insort(self.history, self._cut_off, key=lambda message: message.seq)  # before what was said since
        self.open_run, self._cut_off = "", None
        if not self.history or self.history[-1].role != "assistant":  # many templates need turns to alternate
            note = f"[This turn ended without an answer: {event.status}.]"
            self.history.append(Message("assistant", note, seq=event.seq))

    def _holds_request(self) -> bool:
        return bool(self.request and self.history and self.history[0].seq <= self.request.seq)

    def _reword_request(self, text: str) -> None:
        if asked := self.request:
            self.request = replace(asked, text=text)
            self.history = [self.request if message is asked else message for message in self.history]

    def _decided(self, event: ev.ApprovalDecided) -> None:
        """Keeps the user's words in a decision with `seq` 0, since compaction may clear the result with them."""
        if event.grant:
            self.grants.add(event.grant)
        if event.answer:
            self.said.append(Message("user", f'(To "{self._question}") {event.answer}'))
        elif event.reason:
            self.said.append(Message("user", f"(Declining a call) {event.reason}"))

    def _replied(self, event: ev.ModelReplied) -> None:
        if self._estimate and not event.usage.estimated:
            ratio = event.usage.input_tokens / self._estimate
            if 0.5 <= ratio <= 4:  # anything else is a server that truncates or miscounts
                self.token_ratios[event.model] = ratio
        self._estimate, self.last_input_tokens = 0, event.usage.input_tokens
        if (event.text or event.calls) and not event.aside:  # providers refuse an empty message
            self._cut_off = None
            self.history.append(
                Message(
                    "assistant",
                    event.text,
                    event.calls,
                    model=event.model,
                    reasoning=event.reasoning,
                    echo=event.echo,
                    seq=event.seq,
                )
            )
            self.history += [Message("tool", OUTCOME_UNKNOWN, (call,), ok=False, seq=event.seq) for call in event.calls]

    def _recognised(self, event: ev.Recognised) -> None:
        self.recognised[event.digest] = event.text
        asked = self.request
        self.request = asked and asked.with_recognised(event.digest, event.text)
        for index, message in enumerate(self.history):
            if self.request and message is asked:
                self.history[index] = self.request
            else:
                self.history[index] = message.with_recognised(event.digest, event.text)

    def _files_changed(self, event: ev.FilesChanged) -> None:
        """Notes the stamps of files that the model has changed, if it was up to date with them before."""
        for change in event.changes:
            if change.after is None:
                self.stamps.pop(change.path, None)
            elif change.before is None or self.stamps.get(change.path) == change.before.stamp:
                self.stamps[change.path] = change.after.stamp
        self._note_made(event)

    def _note_made(self, event: ev.FilesChanged) -> None:
        def was_own(change: ev.Change) -> bool:
            made, was = self.made.get(change.path), change.before
            return bool(made and was and (made.stamp, made.digest) == (was.stamp, was.digest))

        # What comes as a file of the user's goes may be that file, under another name.
        taken = (each for each in event.changes if each.before and each.before.kind != "folder" and not each.after)
        makes = not (event.late or event.unwatched) and all(map(was_own, taken))
        for change in event.changes:
            is_own = was_own(change) and not (event.late or event.unwatched) if change.before else makes
            if is_own and change.after and change.after.kind == "file":
                self.made[change.path] = change.after
            else:
                self.made.pop(change.path, None)

    def _finished(self, event: ev.ToolFinished) -> None:
        self.stamps.update(event.data.get(STAMPS, ()))
        index = self._result_index(event.call_id)
        if index is not None:
            if event.outcome == "ok":
                self.answered_by.add(self.history[index].calls[0].name)
            length = len(event.text)
            self.results[event.call_id] = StoredResult(
                event.seq, length, shown=length, parts=event.parts, sources=event.sources
            )
            is_ok = event.outcome == "ok"
            self.history[index] = replace(self.history[index], text=event.text, ok=is_ok, pictures=event.pictures)
            if event.shown is not None:
                self._shorten(event.call_id, event.shown, event.shown_end)

    def _compacted(self, event: ev.Compacted) -> None:
        leaving = [message.text for message in self.said if message.seq <= max(event.cut - 1, 0)]
        if leaving and self.request:
            self._reword_request("\n\n".join([self.request.text, *(f"{ADDED} {text}" for text in leaving)]))
            self.said = [message for message in self.said if message.seq > max(event.cut - 1, 0)]
        if event.cut:
            self._cut_off = None
            self.summary, self.quoted, self.recalled = event.summary, event.quoted, set()
            if any(item.is_open for item in self.plan):
                self.summary += f"\n\nYour plan stood so:\n{ev.plan_text(self.plan)}"
            self.history = [message for message in self.history if message.seq >= event.cut]
            self.has_hidden_text |= bool(self.results)
        for call_id, shown in event.shortened.items():
            self._shorten(call_id, shown)

    def _withdrawn(self, event: ev.Withdrawn) -> None:
        for call_id in event.call_ids:
            if (index := self._result_index(call_id)) is not None and call_id in self.results:
                self.results[call_id].withdrawn, self.results[call_id].shown = True, 0
                self.history[index] = replace(self.history[index], text=WITHDRAWN, pictures=())

    def _shorten(self, call_id: str, shown: int, shown_end: int = 0) -> None:
        index, stored = self._result_index(call_id), self.results.get(call_id)
        if index is None or stored is None or shown >= stored.shown:
            return
        stored.shown, self.has_hidden_text = shown, True
        message = self.history[index]
        text = message.text[:shown] + paging_note(call_id, shown, stored.length)
        if shown_end:
            text += f"\n[Its last {shown_end} characters:]\n{message.text[-shown_end:]}"
        self.history[index] = replace(message, text=text, pictures=message.pictures if shown else ())

    def _result_index(self, call_id: str) -> int | None:
        for index in reversed(range(len(self.history))):
            message = self.history[index]
            if message.role == "tool" and message.calls[0].id == call_id:
                return index
        return None


def with_quotes(summary: str, quoted: Sequence[str]) -> str:
    return "\n".join([summary, "", QUOTED_HEADING, *(f"- {text}" for text in quoted)]) if quoted else summary


def paging_note(call_id: str, shown: int, length: int) -> str:
    if not shown:
        return f'[Cleared to save room. To see it again, call {PAGING_TOOL} with id "{call_id}".]'
    return (
        f"\n[Cut at character {shown} of {length}. "
        f'For more, call {PAGING_TOOL} with id "{call_id}" and offset {shown}.]'
    )


def _with_attachments(attachments: Sequence[ev.Attachment], text: str) -> str:
    return "\n\n".join([*(each.in_words for each in attachments), text])


def _request_text(event: ev.RunStarted) -> str:
    text = _with_attachments(event.attachments, event.input)
    if event.output_schema is None:
        return text
    schema = msgspec.json.encode(event.output_schema).decode()
    return f"{text}\n\nGive your final answer as JSON alone, fitting this JSON Schema:\n{schema}"
