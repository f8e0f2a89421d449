"""Has the model check a list record by record, before a change picks from it."""

import re
from contextlib import suppress
from decimal import Decimal

import msgspec

from longrein.assist.desk import Desk, form_of
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.messages import Json, ToolCall
from longrein.machine.text import paragraphs

_MOST_RECORDS = 25
_VERDICT: Json = {"type": "string", "pattern": '^[^;"\\n]+; (passes|fails)$'}
_COMPARISON = re.compile(r"(?<=[ =])(\d+(?:\.\d+)?) ([<>])=? (\d+(?:\.\d+)?)(?=[,;] )")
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
        text = paragraphs(known, desk.requested(), wanted + "\n" + desk.facts[at].replace('":null', '":"(empty)"'))
        schema = form_of(requires={"type": "string", "maxLength": 200}, **dict.fromkeys(records, _VERDICT))
        said = desk.fill(FORMS["sift"], text, schema) or {}
        if slips := _corrected_comparisons(" ".join(said.values())):
            said = desk.fill(FORMS["sift"], paragraphs(text, REMARKS["compared"].format(slips)), schema) or {}
        verdicts[name] = {key: said.get(key, "").endswith("passes") for key in records}
        kept += (passed := [line for key, line in records.items() if verdicts[name][key]])
        desk.facts[at] = "\n".join(
            [REMARKS["sifted"].format(desk.facts[at].partition(":\n")[0]), *(passed or ["none"])]
        )
    return verdicts


def held_to(desk: Desk, verdicts: Verdicts, calls: list[ToolCall]) -> list[ToolCall]:
    """The calls without those on a record that failed. If they go through a list, they go through all that passed."""
    for name, passes in verdicts.items():
        # Beside others, a value from outside the list may be one that the user has added. Alone, it is a slip.
        may_be_other = len(calls) > 1 or not all(isinstance(call.arguments.get(name), str) for call in calls)
        calls = [call for call in calls if passes.get(str(call.arguments.get(name)), may_be_other)]
        rests = [{other: value for other, value in call.arguments.items() if other != name} for call in calls]
        if not (calls and all(rest == rests[0] for rest in rests) and isinstance(calls[0].arguments.get(name), str)):
            continue
        may_be_all = len(verdicts) == 1 and sum(passes.values()) > 1
        if len(calls) > 1 or (may_be_all and desk.classify(FORMS["how many"]) == "all"):
            calls = [ToolCall(calls[0].name, calls[0].arguments | {name: key}) for key in passes if passes[key]]
    return calls


def _corrected_comparisons(text: str) -> str:
    """What is true of each pair of numbers that the text puts in the wrong order."""
    pairs = [(Decimal(left), sign, Decimal(right)) for left, sign, right in _COMPARISON.findall(text)]
    wrong = [(left, right) for left, sign, right in pairs if (left > right if sign == "<" else left < right)]
    return ", ".join(f"{left} {'>' if left > right else '<'} {right}" for left, right in wrong)


def _by_key(fact: str) -> dict[str, str]:
    """A list's records by their first values. Empty unless these tell them apart, and they are few enough to check."""
    lines = fact.split("\n")[1:]
    with suppress(msgspec.DecodeError, StopIteration):
        records = {str(next(iter(msgspec.json.decode(line, type=dict).values()))): line for line in lines}
        if len(records) == len(lines) <= _MOST_RECORDS:
            return records
    return {}
