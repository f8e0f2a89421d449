"""Has the model check a list record by record, before a change picks from it."""

import operator
import re
from contextlib import suppress

import msgspec

from longrein.assist.desk import Desk, form_of
from longrein.assist.prompts import FORMS, REMARKS
from longrein.core.messages import Json, ToolCall
from longrein.machine.text import paragraphs

_MOST_RECORDS = 25
_VERDICT: Json = {"type": "string", "pattern": '^[^;"\\n]+; (passes|fails)$'}
_COMPARISON = re.compile(r"(\w+) ([<>]=?) (?:(-?\d+(?:\.\d+)?)|(\w+))")
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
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
        requires = said.get("requires", "")
        verdicts[name] = {key: _passes(line, requires, said.get(key, "")) for key, line in records.items()}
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


def _passes(record: str, requires: str, verdict: str) -> bool:
    """The model's verdict, but code makes each comparison of numbers in what is required."""
    values, results = msgspec.json.decode(record), []
    terms = re.split(r",? and |, ", requires.strip(" ."))
    for found in filter(None, map(_COMPARISON.fullmatch, terms if " or " not in requires else ())):
        left, right = values.get(found[1]), float(found[3]) if found[3] else values.get(found[4])
        if isinstance(left, int | float) and isinstance(right, int | float):
            results.append(_SIGNS[found[2]](left, right))
    return all(results) and (len(results) == len(terms) or verdict.endswith("passes"))


def _by_key(fact: str) -> dict[str, str]:
    """A list's records by their first values. Empty unless these tell them apart, and they are few enough to check."""
    lines = fact.split("\n")[1:]
    with suppress(msgspec.DecodeError, StopIteration):
        records = {str(next(iter(msgspec.json.decode(line, type=dict).values()))): line for line in lines}
        if len(records) == len(lines) <= _MOST_RECORDS:
            return records
    return {}
