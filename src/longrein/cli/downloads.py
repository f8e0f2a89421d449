"""Progress of a model's download: a bar on a terminal, and a line now and then anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from longrein.cli.output import note, one_line
from longrein.core.errors import ConfigError
from longrein.machine.settings import Settings
from longrein.models.embedding import Embedder
from longrein.models.embedding_choice import fetched_embedder
from longrein.models.local.download import Progress


@contextmanager
def download_progress() -> Iterator[Progress]:
    tenths: dict[str, int] = {}
    tasks: dict[str, Any] = {}
    bars: Any = None

    def as_lines(task: str, done: int, total: int) -> None:
        if tenths.get(task) != (tenth := 10 * done // max(total, 1)):
            tenths[task] = tenth
            note(f"{task}: {tenth * 10}%{_of_size(total)}")

    def as_bars(task: str, done: int, total: int) -> None:
        nonlocal bars
        bars = bars or stack.enter_context(_bars())
        if task not in tasks:
            tasks[task] = bars.add_task(one_line(task), size=_of_size(total), total=total, completed=done)
        bars.update(tasks[task], completed=done)

    with ExitStack() as stack:
        yield as_bars if sys.stderr.isatty() else as_lines


def _of_size(total: int) -> str:
    return f" of {total / 1e6:,.0f} MB" if total >= 1e6 else ""


def _bars() -> Any:
    from rich import progress
    from rich.console import Console

    name = progress.TextColumn("{task.description}", markup=False)
    share = progress.TextColumn("{task.percentage:.0f}%{task.fields[size]}")
    columns = (name, progress.BarColumn(), share, progress.TimeRemainingColumn())
    return progress.Progress(*columns, console=Console(stderr=True), refresh_per_second=4)


def sentence_model(settings: Settings) -> Embedder | None:
    """The model for search by meaning, downloaded if need be. Without it, search by words still works."""
    try:
        with download_progress() as progress:
            return fetched_embedder(settings, progress)
    except ConfigError as error:
        note(f"warning: Searching by words alone. {error}")
        return None
