"""Finds where a query works with amounts that a database keeps as text, and has them read as numbers there.

Left alone, SQLite takes "1,200.50" for 1, and every engine puts "900" above "1000".
"""

import re
from functools import cache
from typing import Literal

from sqlglot import exp

from longrein.core.words import say
from longrein.kits.tables.agreeing.number_text import Shapes, strictly
from longrein.kits.tables.agreeing.origins import Origins, Place, called, chooses
from longrein.kits.tables.importing.formats import MISSING, narrowed
from longrein.kits.tables.importing.numbers import is_number
from longrein.kits.tables.importing.sums import amount_in, decimal_mark
from longrein.kits.tables.tables import Ask, Column, Engine

Use = Literal["sum", "order", ""]

_ARITHMETIC = (exp.Sum, exp.Avg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Floor, exp.Ceil)
_TAKE_NUMBERS = re.compile(r"total|round|abs|median|mod|pow(er)?|sqrt|ln|log\d*|stddev\w*|var\w+|quantile\w*")
_CLEANING = ("replace", "substr", "ltrim", "rtrim")
_COMPARISONS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.In)


def amounts_as_numbers(tree: exp.Expr, origins: Origins, engine: Engine, ask: Ask) -> list[str]:
    shapes_of = cache(lambda place: Shapes(place.table, place.column, engine, ask))
    changes, notes = list[tuple[exp.Expr, exp.Expr]](), []
    # Stored columns come first, since what is worked out from one that is read as numbers is a number.
    placed = [(each, origins.place_of(each)) for each in tree.find_all(exp.Column)]
    for column, place in sorted(placed, key=lambda each: not each[1]):
        text = _as_text(column)
        use, read = _use_of(text), [node for node, _ in changes]
        stored = [each for each in origins.of(column, but=read) if isinstance(each, Place)] if use else []
        held = [shapes_of(each) for each in stored if _may_hold_amounts(each.column, engine, use)]
        if not (held := [each for each in held if each.all and not (use == "order" and each.sort_as_text)]):
            continue
        if place and _can_be_read(text, held[0], use, engine):
            # A name that an ORDER BY takes from the selected columns is not known inside an expression.
            named = origins.spelled_out(text) if isinstance(text.parent, exp.Ordered) else text
            changes += [(text, held[0].number(named)), *_bounds_as_numbers(text)]
            name, how = place.column.name, held[0].note
            notes.append(say("text-as-numbers-listed", name, how) if how else say("text-as-numbers", name))
        elif use == "sum" and engine == "sqlite":
            changes.append((text, strictly(text)))
        elif use == "order" and any(each.are_amounts for each in held):
            notes.append(say("compared-as-text", column.name))
    for node, number in changes:
        node.replace(number)
    if engine == "sqlite":
        _check_casts(tree)
    return notes


def _check_casts(tree: exp.Expr) -> None:
    """Refuses a cast of text such as "$5", which SQLite would make 0 where the others fail."""
    for cast in filter(_is_to_a_number, list(tree.find_all(exp.Cast))):
        if isinstance(cast.this, exp.Trim | exp.Substring) or called(cast.this) in _CLEANING:
            cast.set("this", strictly(cast.this))


def _as_text(column: exp.Column) -> exp.Expr:
    """The column with what is done to it while it is still text, as in coalesce(trim(fee), '0')."""
    node: exp.Expr = column
    while isinstance(user := node.parent, exp.Trim | exp.Nullif | exp.Coalesce) and user.this is node:
        if not all(each.is_string for each in user.iter_expressions() if each is not node):
            break
        node = user
    return node


def _outermost(node: exp.Expr) -> exp.Expr:
    """The last expression that has the node's value."""
    while user := node.parent:
        is_a_branch = node.arg_key in ("true", "false", "default")
        if not (is_a_branch or (chooses(user) and node.arg_key in ("this", "expressions"))):
            break
        node = user.parent if isinstance(user, exp.If) and isinstance(user.parent, exp.Case) else user
    return node


def _use_of(text: exp.Expr) -> Use:
    node = _outermost(text)
    user, is_extreme = node.parent, node is not text and bool(node.find(exp.Max, exp.Min))
    if isinstance(user, _ARITHMETIC) or _is_to_a_number(user) or _TAKE_NUMBERS.fullmatch(called(user)):
        return "sum"
    if not isinstance(user, (*_COMPARISONS, *_EQUALITIES)):
        is_shown = isinstance(user, exp.Select | exp.Alias)
        return "order" if isinstance(user, exp.Ordered) or (is_extreme and is_shown) else ""
    others = [each.unnest() for each in user.iter_expressions() if each is not node]
    if any(each.is_number or each.find(*_ARITHMETIC, exp.Count) for each in others):
        return "sum" if isinstance(user, _COMPARISONS) else "order"
    is_worded = any(each.is_string and not is_number(narrowed(each.name)) for each in others)
    return "order" if not is_worded and (isinstance(user, _COMPARISONS) or user.find(exp.Max, exp.Min)) else ""


def _may_hold_amounts(column: Column, engine: Engine, use: Use) -> bool:
    """Whether the column may hold amounts as text, as any may in SQLite."""
    if not column.is_text:
        return engine == "sqlite" and not column.is_key and not (column.is_a_time and use == "order")
    values = [each for each in map(narrowed, column.examples) if each not in ("", *MISSING)]
    return not values or any(map(is_number, values)) or (use == "sum" and engine == "sqlite")


def _can_be_read(text: exp.Expr, shapes: Shapes, use: Use, engine: Engine) -> bool:
    node = _outermost(text)
    if not shapes.format:
        return False
    if use == "sum":  # whoever casts 12% may mean 12, and go on to divide it
        return not (shapes.has_units and _is_to_a_number(node.parent))
    words = [each for each in node.find_all(exp.Literal) if each.is_string and _outermost(each) is node]
    query = node.find_ancestor(exp.Select, exp.SetOperation)
    order = node.find_ancestor(exp.Order)
    is_distinct = bool(query and query.args.get("distinct")) or bool(order and isinstance(order.this, exp.Distinct))
    must_be_selected = isinstance(query, exp.SetOperation) or (is_distinct and engine != "sqlite")
    is_held = isinstance(node.parent, exp.Ordered) and must_be_selected
    return not (shapes.has_words or is_held or any(each.name and not is_number(each.name) for each in words))


def _bounds_as_numbers(text: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """Makes numbers of the texts that an amount is compared with, since SQLite puts any text above any number."""
    test = _outermost(text).parent
    bounds = [each for each in test.iter_expressions() if each.is_string] if isinstance(test, exp.Predicate) else []
    return [(each, exp.Literal.number(amount_in(each.name, decimal_mark([each.name])))) for each in bounds]


def _is_to_a_number(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.NUMERIC_TYPES)
