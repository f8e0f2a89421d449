"""Errors whose message names the cause and, where there is one, the fix."""

from typing import Literal


class LongreinError(Exception):
    """Base of every error that Longrein raises on purpose."""


class ConfigError(LongreinError):
    """A setting, an argument or a tool definition is wrong."""


class NotFoundError(ConfigError):
    """There is no session, run or approval with that id."""


class ConflictError(ConfigError):
    """It has been done already, or cannot be while something else is under way."""


class StoreError(LongreinError):
    """The log could not be read or written."""


class DamagedError(StoreError):
    """One session's events cannot be read, though the store can."""


class UnheardError(LongreinError):
    """The run cannot end yet, since the user has just said more to it."""


class SessionBusyError(LongreinError):
    """Another run holds the session, or has taken it over."""


class UndoError(LongreinError):
    """Undoing a run would lose something, or could not be finished."""


class ToolError(LongreinError):
    """Raise it in a tool to give the model this message, as it is, in place of a result."""

    outcome: Literal["error", "timeout"] = "error"


class ShareError(ToolError):
    """It would take more than a user's share of the disk."""


Fault = Literal["passing", "overflow", "refused", "account", "final"]
OUTAGES = ("passing", "account")  # faults that say nothing about the request


class ModelError(LongreinError):
    """A model call failed.

    `fault` says what may help: a retry (passing), a shorter request (overflow), other content (refused), or
    nothing that Longrein can do (account: a bad key or no money; final: anything else).
    """

    def __init__(
        self,
        message: str,
        fault: Fault = "final",
        *,
        retry_after: float | None = None,
        window: int | None = None,
        is_throttled: bool = False,
    ) -> None:
        super().__init__(message)
        self.fault = fault
        self.retry_after = retry_after
        self.window = window
        self.is_throttled = is_throttled  # there were too many requests
