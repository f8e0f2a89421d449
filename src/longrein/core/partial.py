"""The answer of last resort: what the tools found, when a stopped model says nothing."""

import msgspec

from longrein.core.state import RunState

_RESULTS = 8
_CHARS_PER_RESULT = 400


def answer_from_results(state: RunState, reason: str) -> str:
    found = {
        f"- {call.call.name} {_brief(msgspec.json.encode(call.arguments).decode())}: {_brief(call.text)}": None
        for call in state.calls.values()
        if call.ok
    }
    if not found:
        return f"Stopped before finishing: {reason}. No tool had given a result."
    return "\n".join([f"Stopped before finishing: {reason}. The tools found:", "", *list(found)[-_RESULTS:]])


def _brief(text: str) -> str:
    start = " ".join(text[:_CHARS_PER_RESULT].split())
    return f"{start}…" if len(text) > _CHARS_PER_RESULT else start
