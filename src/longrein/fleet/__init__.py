"""Temporal gets runs advanced by some worker. It is told only ids and names; the log stays the truth."""

from importlib.util import find_spec

from longrein.core.errors import ConfigError

if not (find_spec("temporalio") and find_spec("psycopg_pool")):
    raise ConfigError('Workers need an extra. In Longrein\'s folder, run: pip install ".[fleet]"')
