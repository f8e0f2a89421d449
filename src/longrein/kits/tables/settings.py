"""The settings for SQL."""

import re

from longrein.core.errors import ConfigError
from longrein.kits.tables.policy import DateRule, SqlPolicy
from longrein.machine.settings import Setting, Settings, split_list
from longrein.machine.text import folded

URL = Setting("LONGREIN_SQL_URL", "A PostgreSQL database to query", in_dotenv=False)
TABLES = Setting("LONGREIN_SQL_TABLES", "The only tables that [may be read](tables.md#rules)")
DATES = Setting("LONGREIN_SQL_DATES", "Tables that may be read only within a range of dates")
MAX_ROWS = Setting("LONGREIN_SQL_MAX_ROWS", "The most rows that a query shows", in_dotenv=False)

_DATE_RULE = re.compile(r"(?P<table>.+)\.(?P<column>[^.]+?) ?[:：] ?(?P<days>[1-9]\d{0,4})")


def sql_policy(settings: Settings) -> SqlPolicy:
    """Reads the rules. Every source can narrow them, and a `.env` can neither widen them nor name a server."""
    url = settings.text(URL)
    if url and not url.startswith(("postgresql://", "postgres://")):
        raise ConfigError("LONGREIN_SQL_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
    dates: dict[str, DateRule] = {}
    for found in settings.everywhere(DATES):
        for written in split_list(found.value):
            if not (rule := _DATE_RULE.fullmatch(written)):
                raise ConfigError(f"{found} has {written!r}. Write TABLE.COLUMN:DAYS, such as orders.created:31.")
            if found.trusted or folded(rule["table"]) not in dates:
                dates[folded(rule["table"])] = DateRule(rule["column"], int(rule["days"]))
    allowed = tuple(tuple(split_list(found.value)) for found in settings.everywhere(TABLES))
    rows = settings.text(MAX_ROWS) or str(SqlPolicy.max_rows)
    if not (rows.isdecimal() and 0 < int(rows[:9]) <= 100_000):
        raise ConfigError(f"LONGREIN_SQL_MAX_ROWS must be a whole number from 1 to 100000, not {rows!r}.")
    return SqlPolicy(url, allowed, dates, int(rows))
