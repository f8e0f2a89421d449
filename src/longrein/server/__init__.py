"""The HTTP service and its console."""

from importlib.util import find_spec

from longrein.core.errors import ConfigError

if not (find_spec("flask") and find_spec("waitress")):
    raise ConfigError('The service needs an extra. In Longrein\'s folder, run: pip install ".[server]"')

from longrein.server.app import create_app
from longrein.server.serving import serve

__all__ = ["create_app", "serve"]
