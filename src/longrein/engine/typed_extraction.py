"""`Agent.extract`: an extraction whose fields come from a program's type, and whose rows are of that type."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, TypedDict

from msgspec import Struct

from longrein.core.errors import ConfigError
from longrein.core.events import Progressed
from longrein.core.limits import Limits
from longrein.core.messages import Json
from longrein.core.typevars import Given
from longrein.engine.asking import RunOptions, asked_with, checked_session
from longrein.engine.extraction import extracting, request_for
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.spec import PathLike
from longrein.engine.stream import Stream
from longrein.guards.typed_output import typed_output
from longrein.kits.extraction.fields import Cell
from longrein.kits.extraction.typed import as_json, fields_of
from longrein.machine.encoding import os_text

if TYPE_CHECKING:
    from longrein.kits.extraction.table import Line, Table


class ExtractOptions(TypedDict, total=False):
    """What may come with an extraction.

    Args:
        rows: A row for each item in a file, such as an invoice's lines, and not one for the file.
        out: A .csv or .xlsx file in the workspace, in which to save the table too.
        fresh: Ask again about what was kept from earlier runs.
        progress: Is told beforehand what it will take, and then about once a second how far it has come.
        session: As for a run. A later request in it knows of the table.
        user: As for a run.
        limits: In place of the agent's.
    """

    rows: bool
    out: PathLike
    fresh: bool
    progress: Callable[[Progressed], object]
    session: str | None
    user: str | None
    limits: Limits | None


class Row(Struct, Generic[Given], frozen=True):
    """One file of an extraction, or one item in it.

    Args:
        value: None if the file was not read, or its cells do not fit the type.
        cells: Each field's value with its evidence, by name.
        problem: What of the file was not read, and why; or why there is no value.
    """

    path: str
    value: Given | None
    cells: dict[str, Cell]
    problem: str = ""


class Extraction(Struct, Generic[Given], frozen=True):
    """The rows, in the files' order, and the run that made them. There are none if it was cancelled."""

    rows: list[Row[Given]]
    result: Result[None]

    def __iter__(self) -> Iterator[Row[Given]]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


class TypedExtraction:
    def __init__(
        self, runner: Runner, paths: PathLike | Iterable[PathLike], kind: Any, options: ExtractOptions
    ) -> None:
        if unknown := options.keys() - ExtractOptions.__annotations__.keys():
            raise TypeError(f"An extraction takes no argument {min(unknown)!r}.")
        if not (output := typed_output(kind)):
            raise ConfigError("Give the type whose fields are to be copied.")
        self._output, self._schema = output, output.flat_schema
        self._rows: list[Row[Any]] = []
        self._progress = options.get("progress")
        names = [os_text(os.fspath(each)) for each in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        arguments: Json = {"paths": names, "fields": (fields := fields_of(self._schema))}
        arguments |= {"out": os.fspath(options.get("out") or ""), "rows": options.get("rows", False)}
        of_the_run = RunOptions(user=options.get("user"), limits=options.get("limits"))
        asked, session = asked_with(request_for(names, fields), None, of_the_run), options.get("session")
        runner = runner.for_session(checked_session(session), asked.user) if session else runner.for_user(asked.user)
        self._work = extracting(runner, arguments, asked, session, options.get("fresh", False), self._take)

    def finished(self) -> Extraction[Any]:
        with Stream(self._work) as stream:
            for item in stream:
                self._heard(item)
        return Extraction(self._rows, stream.result)

    async def awaited(self) -> Extraction[Any]:
        async with Stream(self._work, is_awaited=True) as stream:
            async for item in stream:
                self._heard(item)
        return Extraction(self._rows, stream.result)

    def _heard(self, item: object) -> None:
        if self._progress and isinstance(item, Progressed):
            self._progress(item)

    def _take(self, table: "Table") -> None:
        self._rows = list(map(self._typed, table))

    def _typed(self, line: "Line") -> Row[Any]:
        try:
            value = self._output.converted(as_json(line.cells, self._schema)) if line.is_read else None
        except ValueError as error:
            return Row(line.path, None, line.cells, f"{line.problem} The cells do not fit the type: {error}.".strip())
        return Row(line.path, value, line.cells, line.problem)
