"""Has the model check a list record by record, before a change picks from it."""

from contextlib import suppress

import msgspec

from longrein.assist.desk import Desk, form_of
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.messages import Json, ToolCall
from longrein.machine.text import paragraphs

_MOST_RECORDS = 25
_VERDICT: Json = {"type": "string", "pattern": '^[^;"\\n]+; (passes|fails)$'}
Verdicts = dict[str, dict[str, bool]]  # whether each record passes, by the argument that it is for and its key


def sifted(desk: Desk, draft: ToolCall) -> Verdicts:
    """Cuts each list from which the draft has taken a value down to the records that fit the request."""
    verdicts: Verdicts = {}
    kept = [line for fact in desk.facts for key, line in _by_key(fact).items() if key in desk.question]
    for name, value in draft.arguments.items():
        at = next((at for at, fact in enumerate(desk.facts) if str(value) in _by_key(fact)), None)
        if at is None or str(value) in desk.question:
            continue
        records, known = _by_key(desk.facts[at]), "\n".join(["Facts:", *kept] if kept else [])
        wanted = REMARKS["to pick"].format(name, draft.name)
        text = paragraphs(known, desk.requested(), f"{wanted}\n{desk.facts[at]}")
        schema = form_of(requires={"type": "string", "maxLength": 200}, **dict.fromkeys(records, _VERDICT))
        said = desk.fill(FORMS["sift"], text, schema) or {}
        verdicts[name] = {key: said.get(key, "").endswith("passes") for key in records}
        kept += (passed := [line for key, line in records.items() if verdicts[name][key]])
        desk.facts[at] = "\n".join(
            [REMARKS["sifted"].format(desk.facts[at].partition(":\n")[0]), *(passed or ["none"])]
        )
    return verdicts


def held_to(verdicts: Verdicts, calls: list[ToolCall]) -> list[ToolCall]:
    """The calls without those on a record that failed. If they go through a list, they go through all that passed."""
    for name, passes in verdicts.items():
        calls = [call for call in calls if passes.get(str(call.arguments.get(name)), True)]
        rests = [{other: value for other, value in call.arguments.items() if other != name} for call in calls]
        if len(calls) > 1 and all(rest == rests[0] for rest in rests) and isinstance(calls[0].arguments.get(name), str):
            calls = [ToolCall(calls[0].name, calls[0].arguments | {name: key}) for key in passes if passes[key]]
    return calls


def _by_key(fact: str) -> dict[str, str]:
    """A list's records by their first values. Empty unless these tell them apart, and they are few enough to check."""
    lines = fact.split("\n")[1:]
    with suppress(msgspec.DecodeError, StopIteration):
        records = {str(next(iter(msgspec.json.decode(line, type=dict).values()))): line for line in lines}
        if len(records) == len(lines) <= _MOST_RECORDS:
            return records
    return {}
