"""Has the local model load, and read the start of its first prompt, while the user is still typing."""

from contextlib import closing, suppress

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.abort import Abort, Suspended
from longrein.core.errors import LongreinError
from longrein.core.ids import new_id
from longrein.core.messages import Reply
from longrein.core.protocols import Emit, Profile, Request
from longrein.core.threads import spawn
from longrein.engine.asking import Asked
from longrein.engine.runner import Runner, Variants, unheard
from longrein.models.choice import Models
from longrein.models.local.model import LocalModel
from longrein.store.log import SqlStore


class _FirstRequest(Struct, frozen=True):
    """Stands in for the model in a run that is only begun to see what it would be asked."""

    model: LocalModel
    name: str
    is_local: bool = True

    def profile(self, abort: Abort) -> Profile:
        return self.model.profile(abort)

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        self.model.warm(request, abort)
        raise Suspended


def warm(runner: Runner) -> bool:
    """Gives whether it has begun to. A server that has been at work is left alone, since someone may be using it."""
    if not isinstance(model := runner.models.first, LocalModel) or model.is_warm():
        return False

    def begin_a_run() -> None:
        with closing(SqlStore(":memory:")) as store, suppress(Suspended, LongreinError):  # a real run will name a fault
            models = Models(_FirstRequest(model, model.name))
            trial = replace(
                runner, store=store, models=models, middleware=(), workflow=None, variants=Variants(runner.on_model)
            )
            trial.start(Asked("Hello", user=runner.host.boundary.user, can_answer=True), new_id(), Abort(), unheard)

    spawn(begin_a_run)
    return True
