"""`longrein trace`: a run's tree, or one of its requests."""

import sys
from collections.abc import Iterator

import click

from longrein.cli.flags import command, store_options
from longrein.cli.output import one_line, write_json
from longrein.cli.wiring import open_store, workspace_path
from longrein.cli.wording import cost_text, tokens_text
from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.engine.spec import Spec
from longrein.store.tracing.requests import request_at
from longrein.store.tracing.spans import Span, trace_of
from longrein.tools.output import as_json

_BAR = 16


@command()
@click.argument("run", required=False)
@click.option("--request", type=int, metavar="N", help="Print, as JSON, what the model was sent at #N.")
@store_options
def trace(run: str | None, spec: Spec, request: int | None, as_json: bool) -> int:
    """Show RUN (by default, this workspace's latest) as a tree, with time, tokens and cost."""
    store = open_store(spec)
    if (run_id := run or store.latest_run(workspace_path(spec))) is None:
        raise ConfigError(say("no-run-yet"))
    if request is not None:
        write_json(request_at(store, run_id, request), sys.stdout)
    elif as_json:
        write_json(trace_of(store, run_id), sys.stdout)
    else:
        root = trace_of(store, run_id)
        _print(_lines(root, root, "", ""))
    return 0


def _print(lines: Iterator[str]) -> None:
    """Prints the tree, clipping on a terminal any line that would wrap."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=not sys.stdout.isatty())
    for line in lines:
        console.print(line, no_wrap=True, overflow=None if console.soft_wrap else "ellipsis")


def _lines(span: Span, root: Span, branch: str, below: str) -> Iterator[str]:
    scale = _BAR / (root.seconds or 1)
    offset = max(0, min(_BAR - 1, int((span.start - root.start) * scale)))
    bar = " " * offset + ("█" * max(1, round(span.seconds * scale)) if span.seconds else "·")
    yield f"{bar[:_BAR]:<{_BAR}} {span.seconds:7.2f} s  {branch}{one_line(_label(span))}"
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
