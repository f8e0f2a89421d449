"""Parses a query so that it can be written out again with the same meaning."""

from sqlglot import Dialect, TokenType, exp, parse_one

# sqlglot writes many functions as others, which are not always the same: mod(a, b) as a % b. These it leaves alone.
_UNDERSTOOD = ("SUM", "AVG", "COUNT", "MAX", "MIN", "COALESCE", "IFNULL", "NULLIF")
_AS_WRITTEN = "/* sqlglot.anonymous */"


def parsed_verbatim(sql: str, engine: str) -> exp.Expr:
    """Any other function that has no syntax of its own becomes an `Anonymous`."""
    dialect = Dialect.get_or_raise(engine)
    tokens, parser = dialect.tokenize(sql), dialect.parser_class
    opened, ends = list[bool](), list[int]()
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.token_type == TokenType.L_PAREN:
            name = before.text.upper() if before and before.token_type != TokenType.IDENTIFIER else ""
            opened.append(name in parser.FUNCTIONS and name not in (*parser.FUNCTION_PARSERS, *_UNDERSTOOD))
        elif token.token_type == TokenType.R_PAREN and opened.pop():
            ends.append(token.end + 1)
    for end in reversed(ends):
        sql = f"{sql[:end]} {_AS_WRITTEN}{sql[end:]}"
    tree = parse_one(sql, dialect)
    for node in tree.walk():
        node.comments = None
    return tree
