"""The data of one workspace, under the user's rules: describing it, and running a query on it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ToolError
from longrein.core.messages import Json, Source
from longrein.core.run import Run
from longrein.core.tokens import text_tokens
from longrein.formats.kinds import GRIDS, data_files, kind_of
from longrein.formats.sheets.grid import listed
from longrein.formats.worker_client import Worker
from longrein.host.extras import has_extra, require_extra
from longrein.host.keys import with_keys_masked, without_keys
from longrein.host.secrets import Secrets
from longrein.host.settings import AUDIT_FILE
from longrein.host.terms import telling_terms
from longrein.host.workspace import Workspace
from longrein.kits.tables.audit import audit
from longrein.kits.tables.catalog import Catalog
from longrein.kits.tables.engines.query import Query
from longrein.kits.tables.links import with_guessed_links
from longrein.kits.tables.mentions import Mention, column_clues, mentions_in, value_clues
from longrein.kits.tables.naming import GRID
from longrein.kits.tables.policy import SqlPolicy
from longrein.kits.tables.schema_text import schema_text
from longrein.kits.tables.tables import NamedRows, Table, quoted
from longrein.tools.output import Output

if TYPE_CHECKING:
    from longrein.kits.tables.planning import CheckedQuery

_RUN_QUERY = f"{__package__}.jobs:run_query"
_ROWS_NAMED = f"{__package__}.named_rows:rows_named"
_MOST_FILES_DESCRIBED = 25
_MOST_DOCUMENTS_OPENED = 5
_HINT_SECONDS = 5


class Analyst(Struct, frozen=True):
    workspace: Workspace
    policy: SqlPolicy
    home: Path
    admit: Callable[[Path, Run | None], None]  # called before anything of a file is shown
    secrets: Secrets

    def has_data(self) -> bool:
        return bool(self.policy.url or any(data_files(self.workspace, with_documents=True))) and has_extra("data")

    def has_database(self) -> bool:
        return bool(self.policy.url) or any(kind_of(Path(file)) == "sqlite" for file in data_files(self.workspace))

    def schema(self, run: Run | None, abort: Abort, tokens: int, only: str = "") -> str:
        """Describes the tables. A private one is left out unless it is named, since it makes the session private."""
        with self._opened(run, abort) as (catalog, _):
            if only:
                table = catalog.find(only) or catalog.by_file_name(only)
                if table and self.policy.may_read(table):
                    self._admit(table, run)
                    return schema_text([table], self.policy, tokens)
            are_few = len(catalog.documents) <= _MOST_DOCUMENTS_OPENED
            tables, remarks = self._in_view(catalog, run, catalog.files | (catalog.documents if are_few else {}))
            if not are_few and (stems := list(filter(self.policy.allows, catalog.documents))):
                remarks.append(f"These documents may hold tables; name one to see them: {listed(stems, 30)}.")
            if any(table.notes and table.engine == "duckdb" for table in tables):
                remarks.append(
                    f"NAME{GRID} has the raw cells of a table's sheet, as text, in columns row, A, B and so on."
                )
            described = schema_text(tables, self.policy, tokens) if tables else "There is no table to query."
            return "\n".join(filter(None, [only and f"There is no table {only}.", described, *remarks]))

    def briefing(self, request: str, named: Sequence[str], run: Run, abort: Abort, tokens: int) -> list[str]:
        """The tables for a small model's prompt, and then a line for each stored value that the request names.

        They are those of the named files or, where none is named, as many as fit, the likeliest first.
        """
        with self._opened(run, abort) as (catalog, worker):
            everything = catalog.files | catalog.documents
            files = {stem: file for stem, file in everything.items() if self.workspace.name_of(file) in named}
            for file in files.values():
                self.admit(file, run)
            asked = telling_terms(request)
            likeliest = sorted(catalog.files, key=lambda stem: -len(asked & telling_terms(stem)))
            tables, found = self._in_view(catalog, run, list(files) or likeliest)[0], list[Mention]()
            whole = text_tokens(schema_text(tables, self.policy, 4 * tokens))
            if whole > 2 * tokens:
                tables.sort(key=lambda table: -len(asked & telling_terms(schema_text([table], self.policy, tokens))))
            elif whole <= tokens:  # in one order whatever is asked, so that the server reads them only once
                tables.sort(key=lambda table: table.source)
            plain = [table for table in tables if table.rows and not self.policy.date_rule(table)]  # so no views
            worker.abort = worker.abort.within(_HINT_SECONDS)
            with suppress(ToolError, Aborted):
                found.extend(mentions_in(request, plain, partial(_first_column, worker, None)))
        clues = list(value_clues(request, found))
        if files and len(tables) == 1:
            clues += column_clues(request, tables[0])
        return [schema_text(tables, self.policy, tokens) if tables else "", *clues]

    def rows_named(self, name: str, request: str, run: Run, abort: Abort) -> NamedRows | None:
        """The rows that the request names in the file of that name."""
        with self._opened(run, abort) as (catalog, worker):
            stems = [stem for stem, file in catalog.files.items() if self.workspace.name_of(file) == name]
            if not stems or kind_of(file := catalog.file(stems[0])) not in ("csv", *GRIDS):
                return None
            self.admit(file, run)
            found = msgspec.convert(
                worker.call(_ROWS_NAMED, path=str(file), request=request), NamedRows | None, str_keys=True
            )
            tables = [table for table in catalog.tables_of(stems[0]) if found and table.inner == found.sheet]
            return replace(found, grid=quoted(tables[0].name + GRID)) if found and tables else None

    def _in_view(self, catalog: Catalog, run: Run | None, stems: Iterable[str]) -> tuple[list[Table], list[str]]:
        """The tables that may be described, and remarks on those that are not."""
        tables, remarks = list[Table](), list[str]()
        for number, stem in enumerate(stems):
            remark, file = "", catalog.file(stem)
            if run and self.workspace.is_private(file) and not run.context.private_paths:
                remark = f"{stem} is private: name it to sql_schema only if you need it."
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

    def run(self, sql: str, run: Run | None, abort: Abort, job: str, **arguments: Any) -> Output:
        """Has the worker do `job` with the query's rows. Gives its result, for the model and in typed form."""
        record: Json = {"outcome": "refused"}
        try:
            with self._opened(run, abort) as (catalog, worker):
                if any(kind_of(file) != "sqlite" for file in catalog.files.values()):
                    worker.warm_up()
                from longrein.kits.tables.planning import plan

                planned = plan(sql, catalog, self.policy, min(abort.seconds_left + 1, 10**6))
                tables = list(planned.query.tables.values())
                for table in tables:
                    self._admit(table, run)
                record = {"outcome": "failed", "tables": sorted({table.name for table in tables})}
                planned, notes = _made_to_agree(planned, worker, is_export=job == "export")
                result, advice = self._advised(planned, catalog, worker, job, arguments)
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
        self, planned: "CheckedQuery", catalog: Catalog, worker: Worker, job: str, arguments: Json
    ) -> tuple[Json, str]:
        """The job's result, and what the query probably meant where that looks wrong."""
        from longrein.kits.tables import hints
        from longrein.kits.tables.query_checks import doubts_about

        query, used = planned.query, list(planned.query.tables.values())
        beside = catalog.in_databases if query.engine != "duckdb" else []
        others = [t for t in beside if t.location == used[0].location and self.policy.allows(t.name) and t not in used]
        linked = with_guessed_links([*used, *others])
        used, others = linked[: len(used)], linked[len(used) :]
        try:
            result: Json = worker.call(_RUN_QUERY, use=job, query=query, **arguments)
        except ToolError as error:
            advice = hints.column_advice(str(error), used, others) or hints.division_advice(str(error), query.sql)
            cause = str(error).partition("You might need to add explicit type casts")[0]  # and a list of every type
            raise ToolError(f"{cause.rstrip('. ')}. {advice}".strip()) from None
        advices = list(doubts_about(planned.tree, dict(zip(query.tables, used, strict=True)))) if job == "rows" else []
        if job == "rows" and hints.is_empty(result["rows"]):
            worker.abort = worker.abort.within(_HINT_SECONDS)
            used, others = ([t for t in each if not self.policy.date_rule(t)] for each in (used, others))
            with suppress(ToolError, Aborted):
                ask = partial(_first_column, worker, query)
                advices.extend(hints.value_advice(planned.tree, used, [t for t in others if t.rows], ask))
        return result, " ".join(advices)

    @contextmanager
    def _opened(self, run: Run | None, abort: Abort) -> Iterator[tuple[Catalog, Worker]]:
        require_extra("data", "SQL", ToolError)
        try:
            with Worker(abort) as worker:
                yield Catalog(self.workspace, self.policy.url, self.home, worker), worker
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
    sql, changes = agreed(query, partial(_first_column, worker, query))
    return planned._replace(query=replace(query, sql=sql, tables=tables)), list(dict.fromkeys(notes + changes))


def _first_column(worker: Worker, bounds: Query | None, table: Table, sql: str) -> list[Any]:
    """Takes a look of Longrein's own at one table, under the same bounds as the query that it is about."""
    name = {"duckdb": quoted(table.name), "sqlite": quoted(table.inner), "postgres": table.inner}[table.engine]
    bounds = bounds or Query("", table.engine, {}, seconds=_HINT_SECONDS)
    probe = replace(
        bounds, sql=sql.replace("FROM {}", f"FROM {name}", 1), tables={table.name: replace(table, worded=())}
    )
    return [row[0] for row in worker.call(_RUN_QUERY, use="rows", query=probe, most=10_000)["rows"]]
