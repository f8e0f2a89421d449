"""A turn on a terminal: finished lines scroll up, and what is under way is redrawn beneath them."""

import json
import time
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.padding import Padding
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from longrein.cli.activity import activity
from longrein.cli.markdown import rendered
from longrein.cli.output import one_line
from longrein.cli.tables import is_repeated_in, result_table
from longrein.cli.turn import Leg
from longrein.cli.wording import Line, Narrator, call_text, closing_lines, wait_text
from longrein.core import events as ev
from longrein.core.messages import Delta, Json
from longrein.core.words import say
from longrein.engine.result import Result
from longrein.machine.language import spoken
from longrein.tools.output import json_value

if TYPE_CHECKING:
    from longrein.cli.typist import Typist

_FRAMES_PER_SECOND = 6  # a local model wants the processor
_PREVIEW_CHARS = 20_000


def watch(turn: Leg, console: Console, typist: "Typist | None" = None) -> Result:
    activity.is_drawn = True
    view = _View(console, turn.narrator, typist)
    with Live(view, console=console, transient=True, refresh_per_second=_FRAMES_PER_SECOND):
        for item in turn.stream:
            view.take(item)
    if view.cancelled_text:
        console.print(rendered(view.cancelled_text))
    return turn.stream.result


def show_result(result: Result, console: Console) -> None:
    if result.answer:
        console.print(rendered(_as_markdown(result)))
    for line in closing_lines(result):
        show(console, line)


def _as_markdown(result: Result) -> str:
    if not isinstance(output := json_value(result.output), dict | list):
        return result.answer
    return f"```json\n{json.dumps(output, ensure_ascii=False, indent=2)}\n```"


def show(console: Console, line: Line) -> None:
    text = Text(spoken(line.text), line.style)
    if line.indent:
        console.print(Padding.indent(text, line.indent))
    else:
        console.print(text, no_wrap=line.clipped, overflow="ellipsis" if line.clipped else "fold")


class _View:
    """Draws a run that is under way. Streamed text stays redrawable until it is final, so a retry can take it back."""

    def __init__(self, console: Console, narrator: Narrator, typist: "Typist | None") -> None:
        self._typist = typist
        self._console = console
        self._narrator = narrator
        self._spinner = Spinner("dots", style="cyan")
        self._since = time.monotonic()
        self._activity = say("starting")
        self._text = self._reasoning = self.cancelled_text = ""
        self._table: Json = {}  # held for one event, which may be an answer that shows the same rows
        self._drawn: tuple[str, int, list[list[Segment]]] = ("", 0, [])

    def take(self, item: ev.Event | Delta) -> None:
        if self._table and isinstance(item, ev.Event) and not isinstance(item, ev.FromSubagent):
            if not (isinstance(item, ev.ModelReplied) and is_repeated_in(item.text, self._table)):
                self._console.print(result_table(self._table))
            self._table = {}
        match item:
            case Delta(kind="text"):
                self._text, self._activity = self._text + item.text, say("writing")
            case Delta(kind="wait"):
                self._activity = wait_text(item.text)
            case Delta(kind="reasoning"):
                self._reasoning = (self._reasoning + item.text)[-200:]
            case Delta() | ev.ModelFailed():
                self._text = self._reasoning = ""
            case ev.ModelRequested():
                self._text = self._reasoning = ""
                self._activity = (
                    say("summarising") if item.purpose == "summary" else say("asking-model", one_line(item.model, 60))
                )
            case ev.ModelReplied() if item.calls:
                self._text = self._reasoning = ""
                if item.text:
                    self._console.print(rendered(item.text))
            case ev.Steered() if self._text:
                self._console.print(rendered(self._text))
                self._text = ""
            case ev.RunEnded(status="cancelled"):
                self.cancelled_text = self._text
        if isinstance(item, ev.Event):
            for line in self._narrator.lines(item):
                show(self._console, line)
        if isinstance(item, ev.ToolFinished) and item.kind == "table" and item.data.get("rows"):
            self._table = item.data

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        calls = [call_text(call) for call in list(self._narrator.open_calls.values())[:8]]
        thinking = say("thinking-about", one_line(self._reasoning)[-50:]) if self._reasoning and not self._text else ""
        calls += filter(None, [activity.text])
        activities = calls or [
            f"{thinking or self._activity} · {time.monotonic() - self._since:.0f} s · {say('ctrl-c-cancels')}"
        ]
        for line in self._text_lines(console, options)[-max(1, console.height - len(activities) - 2) :]:
            yield from (*line, Segment.line())
        frame = self._spinner.render(time.monotonic())
        for doing in activities:
            yield Text.assemble(frame, " ", (spoken(doing), "dim"), no_wrap=True, overflow="ellipsis")  # type: ignore[arg-type]
        if self._typist and self._typist.draft:
            yield Text.assemble(("› ", "bold cyan"), one_line(self._typist.draft)[-2 * console.width :])

    def _text_lines(self, console: Console, options: ConsoleOptions) -> list[list[Segment]]:
        text = self._text[-_PREVIEW_CHARS:]
        if (text, options.max_width) != self._drawn[:2]:
            lines = console.render_lines(rendered(text), options.update(height=None), pad=False) if text else []
            self._drawn = (text, options.max_width, lines)
        return self._drawn[2]
