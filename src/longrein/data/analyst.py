"""The data of one workspace, under the user's rules: describing it, and running a query on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.data.audit import audit
from longrein.data.cache import Cache
from longrein.data.catalog import Catalog
from longrein.data.policy import SqlPolicy
from longrein.data.schema_text import schema_text
from longrein.data.sources import data_files, kind_of
from longrein.data.tables import Table, quoted
from longrein.data.worker_client import Worker
from longrein.safety.workspace import Workspace
from longrein.support.extras import has_extra, require_extra

if TYPE_CHECKING:
    from longrein.data.planning import Plan

AUDIT_FILE = "sql-audit.jsonl"
CACHE_FOLDER = "data-cache"
_MOST_FILES_DESCRIBED = 25
_HINT_SECONDS = 5


class Analyst(Struct, frozen=True):
    workspace: Workspace
    policy: SqlPolicy
    home: Path
    admit: Callable[[Path, Run | None], None]  # called before anything of a file is shown

    def has_data(self) -> bool:
        return bool(self.policy.url or any(data_files(self.workspace))) and has_extra("data")

    def schema(self, run: Run | None, abort: Abort, tokens: int, only: str = "") -> str:
        """A private file is described only when it is asked for by name, since that makes the session private."""
        with self._opened(run, abort) as (catalog, _):
            if only:
                table = catalog.find(only)
                if table and self.policy.allows(table.name):
                    self._admit(table, run)
                    return schema_text([table], self.policy, tokens)
            tables, remarks = list[Table](), list[str]()
            for number, (stem, file) in enumerate(catalog.files.items()):
                if run and self.workspace.is_private(file) and not run.context.private_paths:
                    remarks += [f"{stem} is private: name it to sql_schema only if you need it."] * self.policy.allows(
                        stem
                    )
                elif number >= _MOST_FILES_DESCRIBED:
                    remarks += [f"Also {stem}."] * (self.policy.allows(stem) and len(remarks) < 50)
                else:
                    try:
                        found = catalog.tables_of(stem)
                        if found and kind_of(file) == "sqlite":  # under the names that they have beside the others
                            found = [table for table in catalog.in_databases if table.source == found[0].source]
                        tables += found
                    except ToolError as error:
                        remarks += [str(error)] * self.policy.allows(stem)
            tables += [table for table in catalog.in_databases if table.engine == "postgres"] if self.policy.url else []
            tables = [table for table in tables if self.policy.allows(table.name)]
            described = schema_text(tables, self.policy, tokens) if tables else "There is no table to query."
            return "\n".join([*[f"There is no table {only}."] * bool(only), described, *remarks])

    def run(self, sql: str, run: Run | None, abort: Abort, job: str, **arguments: Any) -> Json:
        """Has the worker do `job` with the query's rows."""
        record: Json = {"outcome": "refused"}
        try:
            with self._opened(run, abort) as (catalog, worker):
                if any(kind_of(file) != "sqlite" for file in catalog.files.values()):
                    worker.warm_up()
                from longrein.data.planning import plan

                planned = plan(sql, catalog, self.policy, min(abort.seconds_left + 1, 10**6))
                tables = list(planned.query.tables.values())
                for table in tables:
                    self._admit(table, run)
                record = {"outcome": "failed", "tables": sorted({table.name for table in tables})}
                result = self._advised(planned, catalog, worker, job, arguments)
                rows = result["rows"]
                record |= {"outcome": "ok", "rows": rows if isinstance(rows, int) else len(rows)}
                notes = [f"{table.source}: {' '.join(table.notes)}" for table in tables if table.notes]
                return result | ({"notes": list(dict.fromkeys(notes))} if notes else {})
        except ToolError as error:
            record |= {"reason": str(error)} | ({"outcome": "refused"} if str(error).startswith("Refused") else {})
            raise
        finally:
            audit(self.home / AUDIT_FILE, run, sql, **record)

    def _advised(self, planned: "Plan", catalog: Catalog, worker: Worker, job: str, arguments: Json) -> Json:
        from longrein.data import hints

        query, used = planned.query, list(planned.query.tables.values())
        try:
            result: Json = worker.call(job, query=query, **arguments)
        except ToolError as error:
            beside = catalog.in_databases if query.engine != "duckdb" else []
            others = [each for each in beside if each.location == used[0].location and self.policy.allows(each.name)]
            advice = hints.column_advice(str(error), used, others)
            raise ToolError(f"{str(error).rstrip('.')}. {advice}".strip()) from None

        def ask(table: Table, sql: str) -> list[Any]:
            name = {"duckdb": quoted(table.name), "sqlite": quoted(table.inner), "postgres": table.inner}[table.engine]
            probe = replace(query, sql=sql.replace("FROM {}", f"FROM {name}", 1), tables={table.name: table})
            return [row[0] for row in worker.call("rows", query=probe, most=10_000)["rows"]]

        if job == "rows" and hints.is_empty(result["rows"]):
            worker.abort = worker.abort.within(_HINT_SECONDS)
            undated = [table for table in used if not self.policy.date_rule(table)]
            with suppress(ToolError, Aborted):
                if advice := " ".join(hints.value_advice(planned.tree, undated, ask)):
                    result["hint"] = f"{advice} Query again before you answer."
        return result

    @contextmanager
    def _opened(self, run: Run | None, abort: Abort) -> Iterator[tuple[Catalog, Worker]]:
        require_extra("data", "SQL", ToolError)
        try:
            with Worker(abort) as worker:
                yield Catalog(self.workspace, self.policy.url, Cache(self.home / CACHE_FOLDER), worker), worker
        except Aborted:
            if run:
                run.abort.check()
            raise ToolError(
                "It timed out, and was stopped. Filter or aggregate earlier, and check the joins."
            ) from None

    def _admit(self, table: Table, run: Run | None) -> None:
        if table.source:
            self.admit(self.workspace.root / table.source, run)
