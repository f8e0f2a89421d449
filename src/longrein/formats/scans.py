"""Lets a caller put off the files that need recognition, which takes seconds a page, until it has read the others."""

from contextvars import ContextVar

are_put_off = ContextVar("are_put_off", default=False)


class PutOffError(Exception):
    """No `ToolError`, so that a message or an archive does not take it for a fault of one attachment."""


def check_wanted() -> None:
    if are_put_off.get():
        raise PutOffError
