"""A private session's answers stay private when they come back in another session."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from longrein.core import events as ev
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.machine.contents import digest_of
from longrein.machine.workspace import Workspace
from longrein.store.private_answers import PrivateAnswers


class QuotedAnswers(Middleware, Struct, frozen=True):
    """Makes a session private if the user quotes a private answer during a run."""

    phase = "route"
    answers: PrivateAnswers

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        said = () if run.conversation.private_paths else [message.text for message in run.conversation.said]
        if marks := said and marks_for(run.state.user, said, self.answers):
            run.record(*marks)
        return proceed(request)


def note_export(text: str, events: Iterable[ev.Event], workspace: Workspace) -> str:
    """Makes any file private that a private session's export is saved as, and gives the text back."""
    if sources := [event.path for event in events if isinstance(event, ev.MarkedPrivate)]:
        data = text.encode(errors="replace")
        workspace.privacy.mark_contents([(len(data), digest_of(data))], sources)
    return text


def note_answer(event: object, run: Run, answers: PrivateAnswers) -> None:
    """Notes a private session's answers. Call it with each event, before anyone outside is told of it."""
    match event:
        case ev.ModelReplied(aside="", text=text) | ev.CutOff(text=text) | ev.RunEnded(answer=str(text)):
            pass
        case ev.ApprovalRequested(kind="question", preview=text):
            pass
        case _:
            return
    if text:
        read = "\n".join(message.text for message in run.conversation.messages() if message.role != "assistant")
        answers.add(run.state.user, run.conversation.private_paths[0], run.state.input, text, read)


def marks_for(user: str, texts: Iterable[str], answers: PrivateAnswers) -> list[ev.MarkedPrivate]:
    """The events that make a session private, if these texts hold such an answer."""
    return list(map(ev.MarkedPrivate, answers.origins_in(user, "\n".join(texts))))
