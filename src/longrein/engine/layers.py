"""What stands around each step of a run, and what reviews its ending, in order."""

from collections.abc import Sequence

from msgspec import Struct, field

from longrein.core.hooks import PHASES, Middleware, Review
from longrein.guards.answers import offer_to_drop_results, whole_answer
from longrein.guards.approvals import Approvals
from longrein.guards.compaction import Compaction
from longrein.guards.daily_budget import DailyBudget, DailyBudgets
from longrein.guards.long_results import LongResults
from longrein.guards.masked_keys import MaskedKeys
from longrein.guards.pace import Pace
from longrein.guards.pictures import Pictures
from longrein.guards.policy import Policy
from longrein.guards.private_answers import QuotedAnswers
from longrein.guards.receipts.review import Receipts
from longrein.guards.repeats import Repeats
from longrein.guards.retry import Retry
from longrein.guards.routing import PrivateSessions, Routing
from longrein.guards.rules import Rules
from longrein.guards.truncation import SilentTruncation
from longrein.guards.typed_output import ConstrainedOutput, TypedOutput
from longrein.guards.undo.checkpoints import Checkpoints, OneChangeAtATime
from longrein.guards.undo.snapshots import Snapshots
from longrein.guards.unknown_price import UnknownPrice
from longrein.guards.users_layer import UsersLayer
from longrein.models.choice import Models
from longrein.store.log import SqlStore
from longrein.tools.kit import Host, made_for


class Parts(Struct, kw_only=True):
    """What an agent's layers and reviews are made from."""

    host: Host
    store: SqlStore
    daily_budgets: DailyBudgets
    models: Models
    middleware: Sequence[Middleware] = ()
    rules: Rules = field(default_factory=Rules)
    pace: Pace = field(default_factory=Pace)


def checkpoints_of(agent: Parts) -> Checkpoints:
    return Checkpoints(agent.host.tools, Snapshots(agent.host.workspace, agent.store.copies))


def layers_of(agent: Parts, delegation: Middleware) -> list[Middleware]:
    """The guards, and the kits' and the user's layers, outermost first. Within a phase, the order here holds."""
    tools, owner, checkpoints = agent.host.tools, agent.host.boundary.owner, checkpoints_of(agent)
    layers = [
        QuotedAnswers(agent.store.private_answers),
        Routing(agent.models),
        UnknownPrice(),
        ConstrainedOutput(),
        Compaction(),
        SilentTruncation(),
        LongResults(),
        Repeats(tools),
        tools,
        PrivateSessions(tools),
        MaskedKeys(tools),
        *(layer for kit in agent.host.kits for layer in made_for(agent.host, kit.layers)),
        *map(UsersLayer, agent.middleware),
        *([DailyBudget(agent.daily_budgets, owner)] if owner.user else []),
        OneChangeAtATime(tools, agent.host.workspace),
        Approvals(Policy(agent.host, agent.rules, checkpoints.beyond_undo)),
        delegation,
        checkpoints,
        Retry(),
        agent.pace,
        Pictures(),
    ]
    return sorted(layers, key=lambda layer: PHASES.index(layer.phase))


def reviews_of(agent: Parts, output: TypedOutput | None) -> list[Review]:
    reviews: list[Review] = [whole_answer]
    if output:
        reviews.append(output)
    reviews += [review for kit in agent.host.kits for review in made_for(agent.host, kit.reviews)]
    return [*reviews, Receipts(agent.host.tools), Routing(agent.models).escalate, offer_to_drop_results]
