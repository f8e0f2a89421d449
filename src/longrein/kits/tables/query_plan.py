"""From a model's SQL to a query that has passed every rule, bound to the engine that holds its tables."""

from difflib import get_close_matches
from typing import NamedTuple

from sqlglot import exp

from longrein.core.errors import ToolError
from longrein.kits.tables import guard
from longrein.kits.tables.agreeing.quotes import with_values_requoted
from longrein.kits.tables.catalog import Catalog
from longrein.kits.tables.date_ranges import check_date_ranges
from longrein.kits.tables.engines.query import Query, not_allowed
from longrein.kits.tables.policy import SqlPolicy
from longrein.kits.tables.tables import Engine, Table
from longrein.machine.text import folded


class CheckedQuery(NamedTuple):
    query: Query
    tree: exp.Expression


def plan(sql: str, catalog: Catalog, policy: SqlPolicy, seconds: float) -> CheckedQuery:
    sql = guard.tidied(sql)
    likeliest = ("sqlite", "duckdb") if "`" in sql else ("duckdb", "sqlite")
    tree, dialect = guard.parsed(sql, *likeliest, "postgres")
    tables = _tables(tree, catalog, policy)
    engine = _engine(list(tables.values()))
    if dialect != engine:
        sql = tree.sql(engine) if engine != "sqlite" and dialect == "sqlite" else sql
        tree, _ = guard.parsed(sql, engine)  # what is checked must be what that engine will read
        tables = _tables(tree, catalog, policy)
    if (requoted := with_values_requoted(sql, tree, tables.values())) != sql:
        return plan(requoted, catalog, policy, seconds)
    references = guard.table_references(tree)
    for table in {each.name: each for each in tables.values()}.values():
        if rule := policy.date_rule(table):
            if rule.column.lower() not in (column.name.lower() for column in table.columns):
                raise ToolError(f"Refused: the user's date rule names {rule.column}, which {table.name} does not have.")
            uses = [each for each in references if tables[guard.name_of(each)].name == table.name]
            casts = tree.find_all(exp.Cast)
            if engine == "sqlite" and any(cast.to.is_type(*exp.DataType.TEMPORAL_TYPES) for cast in casts):
                raise ToolError("Refused: in SQLite a cast to a date gives only its year. Use date(…) or plain text.")
            check_date_ranges(table.name, rule, uses)
    if engine == "duckdb":
        tables = {name: catalog.in_duckdb(table) for name, table in tables.items()}
    renamed = False
    for reference in references:
        name = guard.name_of(reference)
        if not reference.db and (engine == "duckdb" or name.lower() == _inner(tables[name])):
            continue  # the engine knows it by this name
        renamed = True
        inner = exp.to_table(tables[name].inner, dialect=engine) if engine == "postgres" else None
        real = inner or exp.table_(name if engine == "duckdb" else tables[name].inner, quoted=True)
        if not reference.alias:
            reference.set("alias", exp.TableAlias(this=reference.this.copy()))
        for part in ("this", "db", "catalog"):
            reference.set(part, real.args.get(part))
    location = next(iter(tables.values())).location if tables else ""
    beside = [t for t in catalog.in_databases if t.location == location] if engine != "duckdb" else []
    forbidden = frozenset(_inner(table) for table in beside if not policy.allows(table.name))
    dated = frozenset(_inner(table) for table in beside if policy.date_rule(table))
    sql = tree.sql(engine) if renamed else sql
    return CheckedQuery(Query(sql, engine, tables, forbidden=forbidden, dated=dated, seconds=seconds), tree)


def _tables(tree: exp.Expression, catalog: Catalog, policy: SqlPolicy) -> dict[str, Table]:
    tables = {}
    for name in dict.fromkeys(map(guard.name_of, guard.table_references(tree))):
        if (table := catalog.find(name) or catalog.by_file_name(name)) is None:
            names = {folded(each): each for each in catalog.names() if policy.allows(each)}
            near = [names[each] for each in get_close_matches(folded(name), names, 3, 0.5)] or [*names.values()][:30]
            advice = f"Did you mean {', '.join(near)}?" if near else "The workspace has no data that can be queried."
            is_own = any(cte.alias.lower() == name.lower() for cte in tree.find_all(exp.CTE))
            raise ToolError(f"There is no table {name}. {'Write WITH RECURSIVE.' if is_own else advice}")
        if not policy.may_read(table):
            raise ToolError(not_allowed(table.name))
        tables[name] = table
    return tables


def _engine(tables: list[Table]) -> Engine:
    return tables[0].engine if len({table.location for table in tables}) == 1 else "duckdb"


def _inner(table: Table) -> str:
    return table.inner.replace('"', "").lower() if table.engine == "postgres" else table.inner.lower()
