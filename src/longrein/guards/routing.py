"""Which model takes the next step, and what a session may do once it has read a private file."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.errors import ModelError
from longrein.core.events import Nudged, Routed
from longrein.core.hooks import Ending, Middleware
from longrein.core.messages import Reply, ToolCall, ToolResult
from longrein.core.protocols import Model, Request
from longrein.core.run import Run
from longrein.core.words import say
from longrein.models.choice import Models
from longrein.tools.registry import Registry

HANDOVER = "Another model worked on my request above and did not finish. Take over, and complete it."


class Routing(Middleware, Struct, frozen=True):
    """Chooses each step's model. A run starts with the first, and a change is an event that lasts for the run."""

    phase = "route"
    models: Models

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        while True:
            model = run.model = self._current(run)
            try:
                return proceed(replace(request, model=model))
            except ModelError as error:
                successor = self._after(model, run)
                if successor is None or error.fault in ("overflow", "refused") or request.purpose != "step":
                    raise
                run.record(Routed(successor.name, f"{model.name} failed: {error}"))
                if not request.aside:  # the failed attempt may have compacted the conversation
                    request = replace(
                        request, messages=run.conversation.messages(), tools=run.conversation.prefix.tools
                    )

    def escalate(self, ending: Ending, run: Run) -> Ending | None:
        """A review: hand a run that failed, looped or ran out of steps to the stronger model, once."""
        state = run.state
        if self.models.stronger is None or state.escalated_at_step is not None or state.limit:
            return ending
        if ending.status not in ("failed", "loop", "max_steps") or ending.fault == "refused":
            return ending
        if not _may_see(self.models.stronger, run):
            if run.model.is_local:
                run.warn("private", say("not-handed-over", self.models.stronger.name))
            return ending
        run.record(
            Routed(self.models.stronger.name, say("did-not-finish", run.model.name, ending.reason), escalated=True)
        )
        run.model = self.models.stronger
        if state.steps:
            run.record(Nudged("handover", HANDOVER))
        return None

    def _current(self, run: Run) -> Model:
        routed = run.state.routed
        model = next((m for m in self.models.all if routed and m.name == routed.model), self.models.first)
        if _may_see(model, run):
            return model
        path = run.conversation.private_paths[0]
        local = next((m for m in self.models.all if m.is_local), None)
        if local is None:
            raise ModelError(say("private-session", path, model.name))
        run.record(Routed(local.name, say("has-read-private", path)))
        return local

    def _after(self, model: Model, run: Run) -> Model | None:
        chain = [self.models.first, *self.models.fallbacks]
        later = chain[chain.index(model) + 1 :] if model in chain else []
        return next((m for m in later if _may_see(m, run)), None)


class PrivateSessions(Middleware, Struct, frozen=True):
    """Closes the network to a session that has read a private file."""

    phase = "validate"
    registry: Registry

    def on_tool(self, call: ToolCall, run: Run, proceed: Callable[[ToolCall], ToolResult]) -> ToolResult:
        if run.conversation.private_paths and self.registry.find(call.name).traits.network:
            return ToolResult(
                f"Error: {call.name} uses the network, which is closed to this session because it has read a private "
                "file. Answer from what you have.",
                "error",
            )
        return proceed(call)


def _may_see(model: Model, run: Run) -> bool:
    return model.is_local or not run.conversation.private_paths
