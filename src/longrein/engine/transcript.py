"""A session's log as a Markdown document, without the tries and the drafts that were replaced."""

import json
from collections.abc import Callable, Iterator, Sequence

from longrein.core import events as ev
from longrein.core.messages import ToolCall
from longrein.core.words import say
from longrein.machine.text import fenced


def transcript(session: str, events: Sequence[ev.Event], worded: Callable[[str], str] = str) -> str:
    """`worded` is given Longrein's own words, to translate."""
    replaced = {each.instead_of for each in events if isinstance(each, ev.RunStarted) and each.forgets_from}
    sections = _sections([each for each in events if each.run_id not in replaced], worded)
    return "\n\n".join([f"# {worded(say('transcript-title', session))}", *filter(None, sections)]) + "\n"


def _sections(events: Sequence[ev.Event], worded: Callable[[str], str]) -> Iterator[str]:
    calls: dict[str, ToolCall] = {}
    answer = so_far = ""  # which a later reply may still replace, and its part before a length limit
    for event in events:
        match event:
            case ev.RunStarted(input=text) | ev.Steered(text=text):
                yield answer
                answer = so_far = ""
                yield f"## {worded(say('transcript-you'))}\n\n{text}\n\n## Longrein"
            case ev.ModelReplied(aside="", calls=()):
                answer = so_far + event.text
            case ev.ModelReplied(aside=""):
                calls |= {call.id: call for call in event.calls}
                yield so_far + event.text
                answer = so_far = ""
            case ev.Nudged():
                so_far = answer if event.kind == "continue" else ""
            case ev.CutOff() if event.text:
                answer = f"{so_far}{event.text}…"
            case ev.ToolFinished():
                call = calls[event.call_id]
                text = f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}\n→ {event.text[: event.shown]}"
                yield fenced(text)
            case ev.ApprovalDecided() if not event.answer:
                approved = say("transcript-granted") if event.grant else say("transcript-approved")
                said = approved if event.decision == "approve" else say("transcript-declined")
                yield f"*{worded(said)}* {event.reason}".strip()
            case ev.Undone() if event.paths:
                yield f"*{worded(say('transcript-undone', ', '.join(event.paths)))}*"
            case ev.Redone() if event.paths:
                yield f"*{worded(say('transcript-redone', ', '.join(event.paths)))}*"
            case ev.RunEnded():
                yield event.answer or answer
                answer = ""
                if event.status != "ok":
                    yield f"*{worded(say('transcript-ended', event.status))}* {worded(event.error or '')}".strip()
    yield answer
