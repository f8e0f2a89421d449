"""A private session's answers stay private when they come back in another session."""

from collections.abc import Iterable

from longrein.core import events as ev
from longrein.core.run import Run
from longrein.store.private_answers import PrivateAnswers


def note_answer(event: object, run: Run, answers: PrivateAnswers) -> None:
    """Call it with each event of a private session, before anyone outside is told of it."""
    match event:
        case ev.ModelReplied(aside="", text=text) | ev.CutOff(text=text) | ev.RunEnded(answer=str(text)):
            pass
        case ev.ApprovalRequested(kind="question", preview=text):
            pass
        case _:
            return
    if text:
        read = "\n".join(message.text for message in run.context.messages() if message.role != "assistant")
        answers.add(run.state.user, run.context.private_paths[0], run.state.input, text, read)


def marks_for(user: str, texts: Iterable[str], answers: PrivateAnswers) -> list[ev.MarkedPrivate]:
    """The events that make a session private, if these texts hold such an answer."""
    return list(map(ev.MarkedPrivate, answers.origins_in(user, "\n".join(texts))))
