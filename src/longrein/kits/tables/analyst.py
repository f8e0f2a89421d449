"""The data of one workspace, under the user's rules: describing it, and running a query on it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.core.messages import Json, Source
from longrein.core.run import Run
from longrein.formats.kinds import IN_THE_CLOUD, data_files, kind_of
from longrein.formats.sheets.grid import listed
from longrein.formats.worker_client import Worker
from longrein.kits.tables.audit import audit
from longrein.kits.tables.catalog import Catalog
from longrein.kits.tables.engines.query import Query
from longrein.kits.tables.links import with_guessed_links
from longrein.kits.tables.names import GRID
from longrein.kits.tables.policy import SqlPolicy
from longrein.kits.tables.schema_text import schema_text
from longrein.kits.tables.tables import Table, quoted
from longrein.machine.extras import has_extra, require_extra
from longrein.machine.keys import with_keys_masked, without_keys
from longrein.machine.secrets import Secrets
from longrein.machine.settings import AUDIT_FILE
from longrein.machine.system import system
from longrein.machine.workspace import Workspace
from longrein.tools.output import Output

if TYPE_CHECKING:
    from longrein.kits.tables.query_plan import CheckedQuery

_RUN_QUERY = f"{__package__}.query_runner:run_query"
_MOST_FILES_DESCRIBED = 25
_MOST_DOCUMENTS_OPENED = 5
HINT_SECONDS = 5


class Analyst(Struct, frozen=True):
    workspace: Workspace
    policy: SqlPolicy
    home: Path
    admit: Callable[[Path, Run | None], None]  # called before anything of a file is shown
    secrets: Secrets
    encoding: str = ""  # of the text files, in place of the one that would be inferred

    def has_data(self) -> bool:
        return bool(self.policy.url or any(data_files(self.workspace, with_documents=True))) and has_extra("data")

    def schema(self, run: Run | None, abort: Abort, tokens: int, only: str = "") -> str:
        """Describes the tables. A private one is left out unless it is named, since it makes the session private."""
        with self.opened(run, abort) as (catalog, _):
            if only:
                table = catalog.find(only) or catalog.by_file_name(only)
                if table and self.policy.may_read(table):
                    self._admit(table, run)
                    return schema_text([table], self.policy, tokens)
            are_few = len(catalog.documents) <= _MOST_DOCUMENTS_OPENED
            tables, remarks = self.in_view(catalog, run, catalog.files | (catalog.documents if are_few else {}))
            if not are_few and (stems := list(filter(self.policy.allows, catalog.documents))):
                remarks.append(f"These documents may hold tables; name one to see them: {listed(stems, 30)}.")
            if any(table.notes and table.engine == "duckdb" for table in tables):
                remarks.append(
                    f"NAME{GRID} has the raw cells of a table's sheet, as text, in columns row, A, B and so on."
                )
            described = schema_text(tables, self.policy, tokens) if tables else "There is no table to query."
            return "\n".join(filter(None, [only and f"There is no table {only}.", described, *remarks]))

    def in_view(
        self, catalog: Catalog, run: Run | None, stems: Iterable[str], are_named: bool = False
    ) -> tuple[list[Table], list[str]]:
        """The tables that may be described, and remarks on those that are not."""
        tables, remarks = list[Table](), list[str]()
        for number, stem in enumerate(stems):
            remark, file = "", catalog.file(stem)
            if run and self.workspace.is_private(file) and not run.conversation.private_paths:
                remark = f"{stem} is private: name it to sql_schema only if you need it."
            elif not are_named and system.is_in_the_cloud(file):
                remark = f"{stem}: {IN_THE_CLOUD}" if len(remarks) < 50 else ""
            elif number >= _MOST_FILES_DESCRIBED:
                remark = f"Also {stem}." if len(remarks) < 50 else ""
            else:
                try:
                    found = catalog.tables_of(stem)
                    if found and kind_of(file) == "sqlite":  # under the names that they have beside the others
                        found = [table for table in catalog.in_databases if table.source == found[0].source]
                    tables += found
                except ToolError as error:
                    remark = str(error)
            if remark and self.policy.allows(stem):
                remarks.append(remark)
        tables += [table for table in catalog.in_databases if table.engine == "postgres"] if self.policy.url else []
        return with_guessed_links([table for table in tables if self.policy.allows(table.name)]), remarks

    def run(self, sql: str, run: Run | None, abort: Abort, use: str, **arguments: Any) -> Output:
        """Has the worker put the query's rows to a `use`. Gives its result, for the model and in typed form."""
        record: Json = {"outcome": "refused"}
        try:
            with self.opened(run, abort) as (catalog, worker):
                if any(kind_of(file) != "sqlite" for file in catalog.files.values()):
                    worker.warm_up()
                from longrein.kits.tables.query_plan import plan

                planned = plan(sql, catalog, self.policy, min(abort.seconds_left + 1, 10**6))
                tables = list(planned.query.tables.values())
                for table in tables:
                    self._admit(table, run)
                record = {"outcome": "failed", "tables": sorted({table.name for table in tables})}
                planned, notes = _made_to_agree(planned, worker, is_export=use == "export")
                result, advice = self._advised(planned, catalog, worker, use, arguments)
                rows = result["rows"]
                record |= {"outcome": "ok", "rows": rows if isinstance(rows, int) else len(rows)}
                if advice:
                    result["hint"] = f"{advice} Query again before you answer."
                if notes:
                    result["notes"] = notes
                currency = next((table.currency for table in tables if table.currency), "")
                sources = [Source(name) for name in dict.fromkeys(table.source for table in tables) if name]
                return Output(result, data={"currency": currency}, sources=sources, notes=notes, retry=advice)
        except ToolError as error:
            record |= {"reason": str(error)} | ({"outcome": "refused"} if str(error).startswith("Refused") else {})
            raise
        finally:
            file = self.workspace.boundary.own_folder / AUDIT_FILE
            audit(file, run, without_keys(self.secrets.redact(sql)), **self.secrets.scrubbed(with_keys_masked(record)))

    def _advised(
        self, planned: "CheckedQuery", catalog: Catalog, worker: Worker, use: str, arguments: Json
    ) -> tuple[Json, str]:
        """The result, and what the query probably meant where that looks wrong."""
        from longrein.kits.tables import hints
        from longrein.kits.tables.query_checks import doubts_about

        query, used = planned.query, list(planned.query.tables.values())
        beside = catalog.in_databases if query.engine != "duckdb" else []
        others = [t for t in beside if t.location == used[0].location and self.policy.allows(t.name) and t not in used]
        linked = with_guessed_links([*used, *others])
        used, others = linked[: len(used)], linked[len(used) :]
        try:
            result: Json = worker.call(_RUN_QUERY, use=use, query=query, **arguments)
        except ToolError as error:
            advice = hints.column_advice(str(error), used, others) or hints.division_advice(str(error), query.sql)
            cause = str(error).partition("You might need to add explicit type casts")[0]  # and a list of every type
            raise ToolError(f"{cause.rstrip('. ')}. {advice}".strip()) from None
        advices = list(doubts_about(planned.tree, dict(zip(query.tables, used, strict=True)))) if use == "rows" else []
        if use == "rows" and hints.is_empty(result["rows"]):
            worker.abort = worker.abort.within(HINT_SECONDS)
            used, others = ([t for t in each if not self.policy.date_rule(t)] for each in (used, others))
            with suppress(ToolError, Aborted):
                ask = partial(first_column, worker, query)
                advices.extend(hints.value_advice(planned.tree, used, [t for t in others if t.rows], ask))
        return result, " ".join(advices)

    @contextmanager
    def opened(self, run: Run | None, abort: Abort) -> Iterator[tuple[Catalog, Worker]]:
        require_extra("data", "SQL", ToolError)
        try:
            with Worker(abort) as worker:
                yield Catalog(self.workspace, self.policy.url, self.home, worker, self.encoding), worker
        except Aborted:
            if run:
                run.abort.check()
            raise ToolError(
                "It timed out, and was stopped. Filter or aggregate earlier, and check the joins."
            ) from None

    def _admit(self, table: Table, run: Run | None) -> None:
        if table.source:
            self.admit(self.workspace.root / table.source, run)


def _made_to_agree(planned: "CheckedQuery", worker: Worker, is_export: bool) -> tuple["CheckedQuery", list[str]]:
    """The query as it is to run, and notes on how it and its tables are read."""
    from longrein.kits.tables.agreeing import agreed
    from longrein.kits.tables.empty_cells import as_read_by

    query, tables, notes = planned.query, {}, []
    for name, table in query.tables.items():
        tables[name], doubts = as_read_by(planned.tree, table, is_export)
        notes += [f"{table.source}: {' '.join([*table.notes, *doubts])}"] if table.notes or doubts else []
    sql, changes = agreed(query, partial(first_column, worker, query))
    return planned._replace(query=replace(query, sql=sql, tables=tables)), list(dict.fromkeys(notes + changes))


def first_column(worker: Worker, bounds: Query | None, table: Table, sql: str) -> list[Any]:
    """Takes a look of Longrein's own at one table, under the same bounds as the query that it is about."""
    name = {"duckdb": quoted(table.name), "sqlite": quoted(table.inner), "postgres": table.inner}[table.engine]
    bounds = bounds or Query("", table.engine, {}, seconds=HINT_SECONDS)
    probe = replace(
        bounds, sql=sql.replace("FROM {}", f"FROM {name}", 1), tables={table.name: replace(table, worded=())}
    )
    return [row[0] for row in worker.call(_RUN_QUERY, use="rows", query=probe, most=10_000)["rows"]]
