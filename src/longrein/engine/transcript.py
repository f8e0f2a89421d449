"""A session's log as a Markdown document."""

import json
from collections.abc import Iterable, Iterator

from longrein.core import events as ev
from longrein.core.messages import ToolCall
from longrein.machine.text import fenced


def transcript(session: str, events: Iterable[ev.Event]) -> str:
    return "\n\n".join([f"# Session {session}", *_sections(events)]) + "\n"


def _sections(events: Iterable[ev.Event]) -> Iterator[str]:
    calls: dict[str, ToolCall] = {}
    for event in events:
        match event:
            case ev.RunStarted():
                yield f"## You\n\n{event.input}\n\n## Longrein"
            case ev.Steered():
                yield f"## You\n\n{event.text}\n\n## Longrein"
            case ev.ModelReplied():
                calls |= {call.id: call for call in event.calls}
                if event.text and not event.aside:
                    yield event.text
            case ev.CutOff() if event.text:
                yield f"{event.text}…"
            case ev.ToolFinished():
                call = calls[event.call_id]
                text = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}\n→ {event.text[: event.shown]}"
                yield fenced(text)
            case ev.ApprovalDecided() if not event.answer:
                approved = "approved for the session" if event.grant else "approved"
                said = approved if event.decision == "approve" else "declined"
                yield f"*You {said} the next call.* {event.reason}".strip()
            case ev.Undone():
                yield f"*You undid the changes to {', '.join(event.paths) or 'no file'}.*"
            case ev.Redone():
                yield f"*You took back your undo of the changes to {', '.join(event.paths) or 'no file'}.*"
            case ev.RunEnded() if event.status != "ok":
                yield "\n\n".join(filter(None, [event.answer, f"*Ended: {event.status}.* {event.error or ''}".strip()]))
