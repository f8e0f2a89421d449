"""Makes SQLite and PostgreSQL keep the fraction when they divide whole numbers, as DuckDB does."""

from sqlglot import exp

from longrein.core.words import say
from longrein.kits.tables.agreeing.origins import called

KEEPS_FRACTIONS = say("keeps-fraction")
_DROPS_FRACTIONS = "{} drops any fraction if both are whole numbers. To keep it, divide by {}.0."
_TAKE_PLACES = ("substr", "left", "right", "ntile", "lag", "lead", "nth_value", "repeat")


def keep_fractions(tree: exp.Expr, engine: str) -> list[str]:
    notes = []
    for division in reversed(list(tree.find_all(exp.Div))):
        if any(_is_fractional(side) for side in (division.this, division.expression)):
            continue
        if division.expression.is_int and _is_meant_whole(division):
            notes.append(_DROPS_FRACTIONS.format(division.sql(engine), division.expression))
        else:
            division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))
            notes += [KEEPS_FRACTIONS] if division.expression.is_int else []
    return notes


def _is_meant_whole(division: exp.Div) -> bool:
    """Whether it gives a place, such as the middle row's, or a band, such as year / 10 * 10."""
    node: exp.Expr = division
    while isinstance(node.parent, exp.Paren | exp.Add | exp.Sub | exp.Select | exp.Subquery):
        node = node.parent
    user = node.parent
    is_a_band = isinstance(user, exp.Mul) and division.expression in (user.this, user.expression)
    is_cut = isinstance(user, exp.Cast) and user.to.is_type(*exp.DataType.INTEGER_TYPES)
    is_a_place = (
        isinstance(user, exp.EQ | exp.In | exp.Limit | exp.Offset | exp.Substring) or called(user) in _TAKE_PLACES
    )
    return is_a_band or is_cut or is_a_place


def _is_fractional(node: exp.Expr) -> bool:
    """Whether it plainly is. In SQLite, a cast to NUMERIC leaves a whole number whole."""
    if isinstance(node := node.unnest(), exp.Mul | exp.Div):
        return _is_fractional(node.this) or _is_fractional(node.expression)
    is_cast = isinstance(node, exp.Cast) and node.to.is_type("float", "double")
    return is_cast or isinstance(node, exp.Avg) or (node.is_number and not node.is_int)
