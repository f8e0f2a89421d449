"""PostgreSQL, in a read-only transaction that is always rolled back."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any

import psycopg

from longrein.core.errors import ToolError
from longrein.kits.tables.engines.query import Query, Rows, not_allowed, only_by_name
from longrein.kits.tables.tables import SAMPLED_ROWS, Column, Table, quoted, sampled

Connection = psycopg.Connection[tuple[Any, ...]]

_MOST_SAMPLED_TABLES = 200
_NAME = "CASE WHEN pg_table_is_visible(c.oid) THEN relname ELSE relnamespace::regnamespace || '.' || relname END"
_COLUMNS = f"""
    SELECT {_NAME}, c.oid::regclass::text, c.relkind, c.reltuples::bigint, attname,
        format_type(atttypid, atttypmod),
        EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND attnum = ANY (conkey)),
        (SELECT confrelid::regclass || '.' || f.attname FROM pg_constraint JOIN pg_attribute f ON f.attrelid = confrelid
         AND f.attnum = confkey[array_position(conkey, a.attnum)] WHERE conrelid = c.oid AND contype = 'f' LIMIT 1)
    FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE relkind IN ('r', 'p', 'v', 'm') AND NOT relispartition AND has_table_privilege(c.oid, 'SELECT')
        AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
        AND has_schema_privilege(relnamespace, 'USAGE')
    ORDER BY 1, attnum"""
# The server locks whatever a statement reads, through any view or function, until the transaction ends.
_TOUCHED = f"""
    SELECT lower({_NAME}) FROM pg_locks JOIN pg_class c ON c.oid = coalesce(pg_partition_root(relation), relation)
    WHERE pid = pg_backend_pid() AND relkind IN ('r', 'p', 'v', 'm', 'f')"""
# A read-only transaction does not stop these from reading files, running other SQL or ending others' connections.
_UNSAFE = r"""
    SELECT proname FROM pg_proc WHERE proname = ANY (%s) AND proname NOT IN ('random', 'clock_timestamp', 'system',
        'bernoulli', 'pg_typeof') AND (provolatile = 'v' OR proname ~ '^pg_|_to_xml|^current_setting$'
        OR (pronamespace <> 'pg_catalog'::regnamespace AND provolatile <> 'i'))"""


@contextmanager
def connected(url: str, seconds: float) -> Iterator[Connection]:
    try:
        db = psycopg.connect(url, connect_timeout=10, client_encoding="utf8", application_name="longrein")
        with closing(db):
            db.read_only = True
            db.execute(f"SET LOCAL statement_timeout = {int(seconds * 1000) + 1}; SET LOCAL work_mem = '64MB'")
            db.execute("SET LOCAL standard_conforming_strings = on")
            yield db
    except psycopg.Error as error:
        said = " ".join(filter(None, (error.diag.message_primary, error.diag.message_hint))) or str(error)
        raise ToolError(f"PostgreSQL: {' '.join(said.split())[:600]}") from None


def tables_in(url: str) -> list[Table]:
    tables: list[Table] = []
    with connected(url, 30) as db:
        for (name, written, kind, estimate), listed in groupby(db.execute(_COLUMNS).fetchall(), lambda row: row[:4]):
            columns = [Column(column, type_name, key, link or "") for *_, column, type_name, key, link in listed]
            rows, count = [], estimate if estimate > 0 else None
            if kind in "rp" and len(tables) < _MOST_SAMPLED_TABLES:
                texts = ", ".join(f"left({quoted(column.name)}::text, 50)" for column in columns)
                rows = db.execute(f"SELECT {texts} FROM {written} LIMIT {SAMPLED_ROWS}").fetchall()
                count = len(rows) if len(rows) < SAMPLED_ROWS else count
            tables.append(
                Table(name, "postgres", location="", inner=written, columns=sampled(columns, rows), rows=count)
            )
    return tables


@contextmanager
def rows_of(query: Query) -> Iterator[Rows]:
    with connected(next(iter(query.tables.values())).location, query.seconds) as db:
        _check_functions(db, query.sql)
        for table in query.tables.values():
            if table.name.lower() not in query.dated:
                db.execute(f"SELECT FROM {table.inner} LIMIT 0")
        if behind := sorted(_touched(db, query) & query.dated):
            raise ToolError(only_by_name(behind[0]))
        with db.cursor("longrein") as cursor:  # DECLARE takes one statement, and only a SELECT
            cursor.execute(query.sql.rstrip("; \n"))
            _touched(db, query)
            yield Rows([column.name for column in cursor.description or ()], cursor)
            _touched(db, query)


def _check_functions(db: Connection, sql: str) -> None:
    if re.search(r'\bu&"', sql, re.IGNORECASE):
        raise ToolError('Refused: write names plainly, without U&"…".')
    called = re.findall(r'([\w$]+)"?\s*(?=\(|/\*|--)', sql)
    for (name,) in db.execute(_UNSAFE, ([*called, *map(str.lower, called)],)):
        raise ToolError(f"Refused: the function {name} could reach beyond the tables. Use ordinary SQL functions.")


def _touched(db: Connection, query: Query) -> set[str]:
    names = {name for (name,) in db.execute(_TOUCHED)}
    if forbidden := sorted(names & query.forbidden):
        raise ToolError(not_allowed(forbidden[0]))
    return names
