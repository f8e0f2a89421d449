"""What stands around each step of a run, and what reviews its ending, in order."""

from typing import TYPE_CHECKING

from longrein.core.hooks import PHASES, Middleware, Review
from longrein.guards.answers import ConstrainedOutput, TypedOutput, offer_to_drop_results, whole_answer
from longrein.guards.approvals import Approvals
from longrein.guards.compaction import Compaction
from longrein.guards.daily_budget import DailyBudget
from longrein.guards.long_results import LongResults
from longrein.guards.masked_keys import MaskedKeys
from longrein.guards.pictures import Pictures
from longrein.guards.private_answers import QuotedAnswers
from longrein.guards.receipts.review import Receipts
from longrein.guards.repeats import Repeats
from longrein.guards.retry import Retry
from longrein.guards.routing import PrivateSessions, Routing
from longrein.guards.truncation import SilentTruncation
from longrein.guards.undo.checkpoints import Checkpoints, OneChangeAtATime
from longrein.guards.undo.snapshots import Snapshots
from longrein.guards.unknown_price import UnknownPrice
from longrein.guards.users_layer import UsersLayer
from longrein.tools.kit import made_for

if TYPE_CHECKING:
    from longrein.engine.runner import Runner


def checkpoints_of(runner: "Runner") -> Checkpoints:
    return Checkpoints(runner.host.tools, Snapshots(runner.host.workspace, runner.store.copies))


def layers_of(runner: "Runner") -> list[Middleware]:
    """The guards, and the kits' and the user's layers, outermost first. Within a phase, the order here holds."""
    tools, owner, checkpoints = runner.host.tools, runner.host.boundary.owner, checkpoints_of(runner)
    layers = [
        QuotedAnswers(runner.store.private_answers),
        Routing(runner.models),
        UnknownPrice(),
        ConstrainedOutput(),
        Compaction(),
        SilentTruncation(),
        LongResults(),
        Repeats(tools),
        tools,
        PrivateSessions(tools),
        MaskedKeys(tools),
        *(layer for kit in runner.host.kits for layer in made_for(runner.host, kit.layers)),
        *map(UsersLayer, runner.middleware),
        *([DailyBudget(runner.daily_budgets, owner)] if owner.user else []),
        OneChangeAtATime(tools, runner.host.workspace),
        Approvals(tools, runner.rules, checkpoints.beyond_undo),
        runner.delegation(runner),
        checkpoints,
        Retry(),
        Pictures(),
    ]
    return sorted(layers, key=lambda layer: PHASES.index(layer.phase))


def reviews_of(runner: "Runner", output: TypedOutput | None) -> list[Review]:
    reviews: list[Review] = [whole_answer]
    if output:
        reviews.append(output)
    reviews += [review for kit in runner.host.kits for review in made_for(runner.host, kit.reviews)]
    return [*reviews, Receipts(runner.host.tools), Routing(runner.models).escalate, offer_to_drop_results]
