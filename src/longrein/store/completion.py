"""Fills in what a stored event leaves out.

The first release stored results and prompts as text alone. Its events are typed here as they are read, so that no
other code has to look into text. The patterns describe that release's wording, and never change.
"""

import json
import re
from decimal import Decimal

from msgspec.structs import replace

from longrein.core import events as ev
from longrein.core.messages import Lines, Source, table_data, text_of


def completed(event: ev.Event) -> ev.Event:
    match event:
        case ev.ToolFinished(text="") if event.parts:
            return replace(event, text=text_of(event.parts))
        case ev.ToolFinished(kind=""):
            return _typed_result(replace(event, kind="text"))
        case ev.Configured() if event.instructions and not event.sections:
            return _in_sections(event)
        case ev.ApprovalRequested(kind="text") if "UNCONFINED" in event.title:
            return replace(event, kind="danger")
        case ev.ApprovalRequested(kind="text") if re.match(r"--- (.+)\n\+\+\+ \1(\n|$)", event.preview):
            return replace(event, kind="diff")
    return event


def _typed_result(event: ev.ToolFinished) -> ev.ToolFinished:
    if re.search(r"(?m)^\d+\| ", event.text[:2000]):
        rows = [(row, re.fullmatch(r"([1-9]\d{0,11})\| (.*)", row)) for row in event.text.split("\n")]
        return replace(event, parts=tuple(Lines(int(line[1]), (line[2],)) if line else row for row, line in rows))
    if re.fullmatch(r"Noted: \d+ of \d+ items are open\.", event.text):
        return replace(event, kind="plan")
    try:
        fields = json.loads(event.text, parse_float=Decimal) if event.text.startswith("{") else {}
    except (ValueError, RecursionError):
        return event
    match fields:
        case {"columns": list(columns), "rows": list(rows)} if all(isinstance(row, list) for row in rows):
            currency = re.search(r': amounts in ([^\s.;"]+)', event.text)
            data = table_data(columns, rows, fields.get("truncated", ""), currency[1] if currency else "")
            event = replace(event, kind="table", data=data)
        case {"path": str(path), "rows": int()}:
            event = replace(event, kind="image" if path.lower().endswith(".png") else "file", data={"path": path})
        case {"results": list(hits)}:
            found = [hit["url"] for hit in hits if isinstance(hit, dict) and "snippet" in hit and "url" in hit]
            return replace(event, sources=tuple(Source(str(url)) for url in found))
        case {"exit_code": int()}:
            pass
        case _:
            return event
    notes = fields["notes"] if isinstance(fields.get("notes"), list) else []
    retry = str(fields.get("hint", "")).removesuffix(" Query again before you answer.")
    return replace(event, notes=tuple(str(note) for note in [*notes, fields.get("note")] if note), retry=retry)


def _in_sections(prefix: ev.Configured) -> ev.Configured:
    rest, tables = prefix.instructions, ""
    if re.search(r"(?m)^Tables \(.* SQL\):$", rest.partition("\n\n")[0]):
        tables, _, rest = rest.partition("\n\n")
    rules, _, user = rest.partition("\n\n")
    sections = {"tables": tables, "rules": rules, "user": user}
    return replace(prefix, sections={name: text for name, text in sections.items() if text})
