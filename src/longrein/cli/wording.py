"""Events and results in words, the same with and without a live display."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from longrein.cli.activity import activity
from longrein.cli.output import one_line, printable
from longrein.core import events as ev
from longrein.core.messages import ToolCall, Usage
from longrein.core.words import say
from longrein.engine.result import Result
from longrein.guards.undo.restore import Undo
from longrein.machine.language import spoken

_PLACE = re.compile(r"\b(page|slide|clause|line)s? [\d.-]+|^sheet .+")
_MOST_PRINTED = 12
_PLAN_MARKS = {"pending": "☐", "in_progress": "▶", "done": "☑", "dropped": "☒"}


class Line(NamedTuple):
    text: str
    style: str = "dim"
    clipped: bool = False  # to the terminal's width
    indent: int = 0


class Narrator:
    """Remembers the calls that are under way, since a result names its call only by id."""

    def __init__(self, open_calls: Iterable[ToolCall] = ()) -> None:
        self.open_calls = {call.id: call for call in open_calls}
        self._noted: set[str] = set()
        self._of_children: dict[str, Narrator] = {}

    def lines(self, event: ev.Event) -> Iterator[Line]:
        match event:
            case ev.ModelReplied():
                self.open_calls |= {call.id: call for call in event.calls}
            case ev.ToolFinished() if call := self.open_calls.pop(event.call_id, None):
                activity.text, ok = "", event.outcome == "ok" and not event.data.get("exit_code")
                sql = call.arguments.get("sql")
                shown = call_text(call, without="sql") if sql else call_text(call)
                style = "dim" if ok else "yellow"
                yield Line(f"{'✓' if ok else '✗'} {shown} → {spoken(_result_text(event))}", style, clipped=ok)
                if sql:  # whole, since the answer is only as right as its query
                    yield Line(one_line(str(sql)), style, indent=2)
                if len(printed := _printed_lines(event)) > 1 or not ok:
                    yield from (Line(f"│ {line}", clipped=True) for line in printed[-_MOST_PRINTED:])
                for note in [note for note in event.notes if note not in self._noted]:
                    self._noted.add(note)
                    yield Line(one_line(note), indent=2)
            case ev.ToolRaised():
                yield Line(say("tool-has-bug", event.run_id), "yellow")
            case ev.FromSubagent(
                item=ev.ModelReplied()
                | ev.ToolRaised()
                | ev.ToolFinished()
                | ev.ChildStarted()
                | ev.Progressed() as own
            ):
                for line in self._of_children.setdefault(own.run_id, Narrator()).lines(own):
                    yield line._replace(text=f"{'│ ' * event.depth}{spoken(line.text)}")
            case ev.ModelFailed() if event.retry_in is not None:
                yield Line(
                    "↻ " + spoken(one_line(event.error) + " " + say("retrying-in", f"{event.retry_in:.1f}")), "yellow"
                )
            case ev.Planned():
                for item in event.items:
                    yield Line(
                        f"{_PLAN_MARKS[item.status]} {one_line(item.text, 200)}", "cyan" if item.is_open else "dim"
                    )
            case ev.Steered():
                yield Line(f"› {one_line(event.text)}", "cyan")
            case ev.Recalled():
                yield Line(say("recalled-notes", counted(len(event.notes), "note")))
            case ev.Progressed():
                activity.update("", event.done, event.total, event.text if event.done else "")
                yield from () if event.done else [Line(one_line(event.text))]
            case ev.ChildStarted(is_piece=False):
                yield Line(f"⤷ {one_line(event.task, 120)}", clipped=True)
            case ev.Routed():
                yield Line(one_line("⇄ " + spoken(say("now-using", event.model, event.reason))), "yellow")
            case ev.Compacted():
                yield Line(f"⋯ {compaction_text(event)}")
            case ev.Nudged() if event.kind != "restate":
                yield Line(f"↩ {one_line(event.text, 120)}")
            case ev.Warned():
                yield Line(say("warning-line", one_line(event.text)), "yellow")
            case ev.LimitReached():
                yield Line(say("stopping", event.reason), "yellow")


def _printed_lines(result: ev.ToolFinished) -> list[str]:
    """The end of what a command printed."""
    output = str(result.data.get("output", "")) if "exit_code" in result.data else ""
    return [printable(line).expandtabs(4).rstrip() for line in output.splitlines() if line.strip()]


def _result_text(result: ev.ToolFinished) -> str:
    if result.kind == "passages":
        return counted(len(result.sources), "passage")
    if "exit_code" in result.data:
        printed, code = _printed_lines(result), result.data["exit_code"]
        return one_line(printed[0], 120) if len(printed) == 1 and not code else say("exit-status", code)
    places = [source.where for source in result.sources if source.lines and source.where]
    if places:  # a file was read, and its first words would say less
        return _place_text(places[0] if len(places) == 1 else f"{places[0]} … {places[-1]}")
    if result.kind != "table":
        return one_line(result.text, 120 if result.outcome == "ok" else 200)
    rows = counted(len(result.data.get("rows", ())), "row")
    return say("rows-and-more", len(result.data["rows"])) if result.data.get("more") else rows


def call_text(call: ToolCall, without: str = "") -> str:
    shown = {name: value for name, value in call.arguments.items() if name != without}
    arguments = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in shown.items())
    return printable(call.name) + ("" if without and not shown else f"({one_line(arguments, 100)})")


def _place_text(where: str) -> str:
    where = re.sub(r"^lines (\d+)-\1$", r"line \1", where)
    return _PLACE.sub(lambda place: spoken(place[0]), one_line(where))


def compaction_text(event: ev.Compacted) -> str:
    done = [f"{counted(len(event.shortened), 'tool-result')} put aside"] if event.shortened else []
    if event.cut:
        done.append("earlier messages summarised by rule" if event.by_rule else "earlier messages summarised")
    return f"Compacted from about {event.tokens_before:,} tokens: {', '.join(done)}."


def wait_text(wait: str) -> str:
    what, _, share = wait.partition(" ")
    words = {"queued": say("waiting-for-turn"), "loading": say("loading-model")}
    return words.get(what) or (say("thinking") if share == "100%" else say("reading-prompt", share))


def closing_lines(result: Result, with_steps: bool = True) -> Iterator[Line]:
    for path in dict.fromkeys(source.path for source in result.sources):
        places = dict.fromkeys(_place_text(source.where) for source in result.sources if source.path == path)
        yield Line(one_line(say("source-line", ", ".join(filter(None, [path, *places])))), "cyan")
    if result.unsupported:
        listed = "; ".join(result.unsupported[:6]) + (" …" if len(result.unsupported) > 6 else "")
        yield Line(one_line(say("warning-line", say("unsupported", listed))), "yellow")
    if result.status == "failed":
        yield Line(say("error-line", one_line(result.error or "")), "red")
    for each in result.approvals:
        yield Line(say("how-to-approve", each.id, each.id), "yellow")
    for question in result.questions:
        yield Line(f"? {one_line(question.text)}", "bold yellow")
        yield Line(say("how-to-answer", question.id), "yellow")
    yield _status_line(result, with_steps)


def undo_lines(done: Undo) -> Iterator[Line]:
    for verb, paths in (
        ("restored-file", done.restored),
        ("removed-file", done.removed),
        ("kept-yours-as", done.set_aside),
    ):
        yield from (Line(say(verb, path), "") for path in paths[:20])
        if len(paths) > 20:
            yield Line(f"… and {len(paths) - 20:,} more.")
    if done.lost:
        names = ", ".join(done.lost[:20])
        yield Line(say("not-restored", names), "yellow")
    elif not (done.restored or done.removed):
        yield Line(say("run-has-no-undo", done.run_id))


def _status_line(result: Result, with_steps: bool) -> Line:
    status = say("needs-human", result.status) if result.needs_human else result.status
    steps = [counted(result.steps, "step")] if with_steps else []
    parts = (status, *steps, f"{result.seconds:.1f} s", tokens_text(result.usage))
    style = {"ok": "dim", "failed": "red"}.get(result.status, "yellow")
    return Line(" · ".join((*parts, say("cost-amount", cost_text(result.cost)), say("run-id", result.run_id))), style)


def tokens_text(usage: Usage) -> str:
    total = say("about-tokens" if usage.estimated else "count.tokens", f"{usage.total_tokens:,}")
    return say("cached-tokens", total, f"{usage.cached_tokens:,}") if usage.cached_tokens else total


def cost_text(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.000001:
        return "under $0.000001"
    return f"${cost:.2f}" if cost >= 1 else f"${cost:.6f}".rstrip("0").rstrip(".")


def counted(number: int, noun: str) -> str:
    return say(f"count.{noun}" if number == 1 else f"count.{noun}s", f"{number:,}")
