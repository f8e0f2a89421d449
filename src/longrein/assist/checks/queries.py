"""Reads a model's query, to see whether it heeds the question, and to say in code's words how it got its answer."""

import re
from collections.abc import Collection, Sequence

import sqlglot
from sqlglot import exp

from longrein.assist.conversation import ROWS_USED
from longrein.assist.desk import Desk
from longrein.assist.evidence.tables import View
from longrein.assist.evidence.values import Mention
from longrein.core.tokens import clip
from longrein.machine.terms import searchable, telling_terms

_RELATIONS: dict[type[exp.Expr], tuple[str, str]] = {
    exp.And: (" and ", "，且"),
    exp.Or: (" or ", " 或 "),
    exp.EQ: (" is ", " 为 "),
    exp.NEQ: (" is not ", " 不为 "),
}


def tree_of(sql: str, engine: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(sql, read=engine)
    except sqlglot.errors.SqlglotError:
        return None


def tables_in(tree: exp.Expr | None, views: Sequence[View]) -> list[View]:
    names = {searchable(each.name) for each in tree.find_all(exp.Table)} if tree else set()
    return [view for view in views if names & {searchable(view.name.rpartition(".")[2]), searchable(view.source)}]


def values_tested(tree: exp.Expr | None) -> list[str]:
    literals = tree.find_all(exp.Literal) if tree else ()
    return [each.name.strip("%") for each in literals if each.find_ancestor(exp.Where)]


def hundredfold(tree: exp.Expr) -> list[list[exp.Mul]]:
    """For each selected ratio that is multiplied by 100, the places where that is done."""
    ratios = [each for select in tree.find_all(exp.Select) for each in select.expressions if each.find(exp.Div)]
    found = (
        [each for each in ratio.find_all(exp.Mul) if _is_100(each.left) or _is_100(each.right)] for ratio in ratios
    )
    return [each for each in found if each]


def is_of_two_columns(product: exp.Mul) -> bool:
    """Whether its ratio divides one column by another, and so need not be a share."""
    ratio = product.find_ancestor(exp.Div) or product.find(exp.Div)
    sides = [{each.name for each in side.find_all(exp.Column)} for side in (ratio.left, ratio.right)] if ratio else []
    return bool(sides) and all(sides) and sides[0].isdisjoint(sides[1])


def drop_the_100(product: exp.Mul) -> None:
    product.replace(product.right if _is_100(product.left) else product.left)


def _is_100(node: exp.Expr) -> bool:
    return node.is_number and node.to_py() == 100


def mended(sql: str, views: Sequence[View], clues: Sequence[Mention]) -> str:
    """The query with a small model's slips put right: a misnamed column, no join, no sum to rank groups by."""
    view, holders = views[0], {each.value: each.column for each in clues}
    if not (tree := tree_of(sql, view.engine)):
        return sql
    before, aliases = tree.copy(), {each.alias for each in tree.find_all(exp.Alias)}
    names = {searchable(name): name for each in views for name in each.all_columns}
    for column in (each for each in tree.find_all(exp.Column) if each.name not in aliases):
        tested = column.parent.expression.name if isinstance(column.parent, exp.EQ) else ""
        is_a_day = len(view.dates) == 1 and column.parent and re.search(r"'\d{4}-\d\d-", column.parent.sql())
        meant = names.get(searchable(column.name)) or (view.dates[0] if is_a_day else holders.get(tested, column.name))
        if meant.casefold() != column.name.casefold():
            column.set("this", exp.to_identifier(meant, quoted=True))
    _add_joins(tree, view)
    for select in (each for each in tree.find_all(exp.Select) if each.args.get("group") and each.args.get("order")):
        allowed = {each.name for each in select.args["group"].find_all(exp.Column)} | set(select.named_selects)
        for key in (each.this for each in select.args["order"].expressions):
            if not key.find(exp.AggFunc) and {each.name for each in key.find_all(exp.Column)} - allowed:
                key.replace(exp.Sum(this=key.copy()))
    return sql if tree == before else tree.sql(view.engine)


def _add_joins(tree: exp.Expr, view: View) -> None:
    """Brings in the columns that the query took for the view's own."""
    present = {searchable(each.name) for each in tree.find_all(exp.Table)}
    used = {searchable(each.name) for each in tree.find_all(exp.Column)}
    needed = [link for link in view.links if used & set(map(searchable, link.columns))]
    links = [link for link in needed if searchable(link.table) not in present]
    added = {searchable(name) for link in links for name in link.columns}
    for column in [each for each in tree.find_all(exp.Column) if searchable(each.name) in added]:
        column.set("table", None)
    for source in [each for each in tree.find_all(exp.From) if searchable(each.name) == searchable(view.name)]:
        if isinstance(select := source.parent, exp.Select):
            for link in links:
                select.join(link.join, dialect=view.engine, copy=False)


def ignored(
    tree: exp.Expr, used: Sequence[View], shown: Collection[str], mentions: Sequence[Mention]
) -> Mention | None:
    """A stored value that the question names, and that the query neither tests for nor shows the column of."""
    text, columns = searchable(tree.sql()), {searchable(each.name) for each in tree.find_all(exp.Column)}
    names = {term for view in used for term in view.terms}

    # The tables in view may have a value of an unrelated one in other words, as Japanese for 日语.
    tested = {searchable(each.name) for each in tree.find_all(exp.Literal) if each.is_string}
    has_other_value = bool(tested - {searchable(each.value) for each in mentions})

    def is_heeded(mention: Mention) -> bool:
        is_used = any(view.name == mention.table for view in used)
        # A word that also names the table or a column may be meant as that.
        is_a_name = set() < telling_terms(mention.value) <= names
        is_named = searchable(mention.value) in text or (is_used and searchable(mention.column) in columns)
        return is_named or is_a_name or (mention.table not in shown and has_other_value)

    heeded = {each.span for each in mentions if is_heeded(each)}
    return next((each for each in mentions if each.span not in heeded), None)


def counting(tree: exp.Expr, used: Sequence[View]) -> exp.Select | None:
    """A query for the number of rows that this one works on. None if it works on several sets of them."""
    names = {searchable(view.name.rpartition(".")[2]) for view in used}
    for select in tree.find_all(exp.Select) if not tree.find(exp.SetOperation) else ():
        if (source := select.find(exp.From)) and searchable(source.this.name) in names and source.parent is select:
            count = exp.select(f"count(*) AS {ROWS_USED}").from_(source.this.copy())
            count.set("joins", [each.copy() for each in select.args.get("joins") or ()])
            count.set("where", where.copy() if (where := select.args.get("where")) else None)
            return count
    return None


def how_it_was_got(desk: Desk, tree: exp.Expr, source: str, rows: str) -> str:
    """The tables, the number of rows, and the conditions on them."""
    kinds = (exp.Where, exp.Having, exp.If)
    outermost = [each for each in tree.find_all(*kinds) if not each.find_ancestor(*kinds)]
    conditions = dict.fromkeys(worded(desk, each.this) for each in outermost if not isinstance(each, exp.If))
    parts = dict.fromkeys(worded(desk, each.this) for each in outermost if isinstance(each, exp.If))
    where, split = (clip("; ".join(each), 200) for each in (conditions, parts))
    ranked = next((worded(desk, each.this) for each in tree.find_all(exp.Ordered) if tree.find(exp.Limit)), "")
    english = f"From {source}" + (f": {rows} {'row' if rows == '1' else 'rows'}" if rows else "")
    english += (f" where {where}" if where else "") + (f", told apart by {split}" if split else "")
    english += f", ranked by {ranked}" if ranked else ""
    chinese = f"来自 {source}" + (f"：{rows} 行" if rows else "")
    chinese += (f"，条件是 {where}" if where else "") + (f"，按 {split} 区分" if split else "")
    chinese += f"，按 {ranked} 排名" if ranked else ""
    return desk.words(f"{english}.", f"{chinese}。")


def worded(desk: Desk, condition: exp.Expr) -> str:
    if words := _RELATIONS.get(type(condition)):
        return desk.words(*words).join(worded(desk, side) for side in (condition.this, condition.expression))
    if isinstance(condition, exp.Paren):
        return f"({worded(desk, condition.this)})"
    plain = condition.transform(lambda node: exp.var(node.name) if isinstance(node, exp.Column | exp.Literal) else node)
    return str(plain.transform(lambda node: node.this if isinstance(node, exp.Cast) else node).sql("duckdb"))
