"""Tells a developer of an exception in their own code, which no caller is there to catch."""

import logging
from collections.abc import Callable

_PLUMBING = ("longrein", "asyncio", "concurrent")  # the frames that lead to their code


def report_bug(culprit: str, error: BaseException, redact: Callable[[str], str] = str) -> str:
    """Logs the exception on the `longrein` logger, and gives its traceback, both with keys masked."""
    import traceback

    start = error.__traceback__
    while start and start.tb_frame.f_globals.get("__name__", "").partition(".")[0] in _PLUMBING:
        start = start.tb_next
    text = redact("".join(traceback.format_exception(type(error), error, start or error.__traceback__)).rstrip())
    logger = logging.getLogger("longrein")
    if logger.isEnabledFor(logging.ERROR):
        message = redact(f"{culprit} raised {type(error).__name__}: {error}")
        record = logger.makeRecord(
            logger.name, logging.ERROR, __file__, 0, message, (), (type(error), error, error.__traceback__)
        )
        record.exc_text = text  # which a formatter prints in place of one that it would make
        logger.handle(record)
    return text
