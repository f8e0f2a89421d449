"""Stands in for the model of a service whose owner has yet to choose one."""

from longrein.core.abort import Abort
from longrein.core.errors import ModelError
from longrein.core.messages import Reply
from longrein.core.protocols import Emit, Profile, Request
from longrein.core.words import say


class NoModel:
    name = ""
    is_local = False

    def profile(self, abort: Abort) -> Profile:
        return Profile()

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        raise ModelError(say("service-has-no-model"))
