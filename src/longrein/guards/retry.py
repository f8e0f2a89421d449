"""Asks a model again after a failure that may pass."""

import random
from collections.abc import Callable

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.events import ModelFailed
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Emit, Request
from longrein.core.run import Run
from longrein.core.words import say

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_SECONDS = 120


class Retry(Middleware):
    phase = "act"

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        attempt = 1
        while True:
            try:
                return proceed(request)
            except ModelError as error:
                wait = _wait(error, attempt)
                wanted = error.fault == "passing" and attempt < ATTEMPTS and request.purpose != "partial_answer"
                if not wanted or wait > min(LONGEST_WAIT_SECONDS, run.abort.seconds_left):
                    run.record(ModelFailed(str(error), fault=error.fault))
                    if wanted and error.retry_after:
                        raise ModelError(
                            f"{error} {say('asks-to-wait', round(error.retry_after))}", "passing"
                        ) from error
                    raise
                run.record(ModelFailed(str(error), round(wait, 2), error.fault))
            run.abort.sleep(wait)
            attempt += 1


def ask_once(request: Request, emit: Emit, abort: Abort) -> Reply:
    """For a request outside any run: no retries, but as many changes of form as a run would make."""
    for _ in range(ATTEMPTS - 1):
        try:
            return request.model.complete(request, emit, abort)
        except ModelError as error:
            if error.retry_after != 0:
                raise
    return request.model.complete(request, emit, abort)


def _wait(error: ModelError, attempt: int) -> float:
    if error.retry_after is not None:
        return error.retry_after + random.uniform(0, min(1.0, error.retry_after / 10))
    return FIRST_WAIT_SECONDS * 2.0 ** (attempt - 1) * random.uniform(0.5, 1)
