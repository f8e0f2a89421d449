"""The HTTP service and its console."""

from longrein.server.app import create_app
from longrein.server.listener import serve

__all__ = ["create_app", "serve"]
