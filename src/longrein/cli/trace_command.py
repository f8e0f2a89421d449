"""`longrein trace`: a run's tree, or one of its requests."""

import sys
from collections.abc import Iterator

import click

from longrein.cli.flags import command, store_options
from longrein.cli.output import one_line, printable, write_json
from longrein.cli.wiring import open_store, runs_named, workspace_path
from longrein.cli.wording import Line, cost_text, tokens_text
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.spec import Spec
from longrein.store.tracing.requests import request_at
from longrein.store.tracing.spans import Span, trace_of
from longrein.tools.output import as_json

_BAR = 16


@command()
@click.argument("name", required=False, metavar="[RUN|SESSION]")
@click.option("--request", type=int, metavar="N", help="Print, as JSON, what the model was sent at #N.")
@store_options
def trace(name: str | None, spec: Spec, request: int | None, as_json: bool) -> int:
    """Show a run (by default, this workspace's latest) or a session's runs as a tree, with time, tokens and cost."""
    store = open_store(spec)
    if (name := name or store.latest_run(workspace_path(spec))) is None:
        raise ConfigError(say("no-run-yet"))
    store, runs = runs_named(name, store)
    if request is not None:
        begun = [run for run in runs if store.start_of(run).seq <= request]
        write_json(request_at(store, (begun or runs)[-1], request), sys.stdout)
        return 0
    roots = [trace_of(store, run, with_bugs=True) for run in runs]
    if as_json:
        write_json(roots[0] if runs == [name] else {"id": name, "runs": roots}, sys.stdout)
    else:
        _print(line for root in roots for line in _lines(root, root, "", ""))
    return 0


def _print(lines: Iterator[Line]) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=not sys.stdout.isatty())
    for line in lines:
        if line.clipped or console.soft_wrap:
            console.print(line.text, no_wrap=True, overflow=None if console.soft_wrap else "ellipsis")
        else:
            margin, text = line.text[: line.indent], line.text[line.indent :]
            for piece in Text(text).wrap(console, max(20, console.width - line.indent)):
                console.print(margin + piece.plain.rstrip(), style="dim", no_wrap=True)


def _lines(span: Span, root: Span, branch: str, below: str) -> Iterator[Line]:
    scale = _BAR / (root.seconds or 1)
    offset = max(0, min(_BAR - 1, int((span.start - root.start) * scale)))
    bar = " " * offset + ("█" * max(1, round(span.seconds * scale)) if span.seconds else "·")
    yield Line(f"{bar[:_BAR]:<{_BAR}} {span.seconds:7.2f} s  {branch}{one_line(_label(span))}", clipped=True)
    margin = " " * (_BAR + 12) + below + ("│ " if span.children else "  ")
    for whole in (
        span.details.get("reasoning"),
        span.details.get("arguments", {}).get("sql"),
        span.details.get("traceback"),
    ):
        yield from (
            Line(margin + line, indent=len(margin)) for line in printable(str(whole or "")).strip().splitlines()
        )
    for child in span.children:
        is_last = child is span.children[-1]
        yield from _lines(child, root, below + ("└ " if is_last else "├ "), below + ("  " if is_last else "│ "))


def _label(span: Span) -> str:
    details = span.details
    name = {"run": span.run_id, "model": f"#{span.seq} {span.name}"}.get(span.kind, span.name)
    spent = (
        [tokens_text(span.usage), cost_text(span.cost).replace("unknown", say("cost-unknown"))] if span.usage else []
    )
    said = details.get("error") or details.get("input") or details.get("text") or ""
    if "aside" in details:
        said = f"{details['aside']}: {said}"
    if span.kind == "tool":
        said = f"{one_line(as_json(details.get('arguments', {})), 50)} → {details.get('result', '')}"
    status = span.status if span.status != "ok" or span.kind == "run" else ""
    return " · ".join(filter(None, [f"{span.kind} {name}", status, *spent, one_line(said, 100)]))
