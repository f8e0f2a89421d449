"""Everything that is wrapped around the loop, in its order."""

from typing import TYPE_CHECKING

from longrein.core.protocols import Middleware, Review
from longrein.engine.children import Delegation, OneChangeAtATime
from longrein.guards.answers import TypedOutput, offer_to_drop_results, whole_answer
from longrein.guards.approvals import Approvals
from longrein.guards.compaction import Compaction
from longrein.guards.long_results import LongResults
from longrein.guards.receipts.review import Receipts
from longrein.guards.repeats import Repeats
from longrein.guards.retry import Retry
from longrein.guards.routing import PrivateSessions
from longrein.guards.truncation import SilentTruncation
from longrein.guards.undo.checkpoints import Checkpoints
from longrein.guards.unknown_price import UnknownPrice
from longrein.kits.assist.clues import Clues
from longrein.kits.assist.drafts import Drafts
from longrein.kits.assist.files import Prefetch
from longrein.kits.assist.focus import Focus
from longrein.kits.assist.glosses import Glosses
from longrein.kits.assist.send_back import SameLanguage, SendBack
from longrein.kits.assist.steering import HoldBack, Restate, ShortReplies
from longrein.kits.assist.word_problems import WordProblems
from longrein.kits.basics.plan import remind_of_plan
from longrein.kits.guidance.skills import NearestAgentsFile
from longrein.kits.memory.tools import Recall

if TYPE_CHECKING:
    from longrein.engine.runner import Runner


def middleware_of(runner: "Runner", checkpoints: Checkpoints) -> list[Middleware]:
    """Outermost first."""
    registry, workspace, help = runner.registry, runner.workspace, runner.help
    return [
        # Around each request to a model
        runner.routing,
        *([Recall(runner.memory)] if runner.memory and "memory_search" in registry.tools else []),
        Prefetch(help, registry, workspace),
        Clues(help, registry),
        Glosses(help),
        Restate(help, runner.instructions, workspace),
        Drafts(help),
        WordProblems(help),
        HoldBack(help),
        ShortReplies(help),
        UnknownPrice(),
        Compaction(),
        SilentTruncation(),
        # Around each call of a tool
        LongResults(),
        Focus(help),
        Repeats(registry),
        registry,
        PrivateSessions(registry),
        NearestAgentsFile(workspace),
        # The user's layers see each request and each call as it will really be made.
        *runner.middleware,
        OneChangeAtATime(registry),
        Approvals(registry, runner.rules),
        Delegation(runner),
        checkpoints,
        Retry(),
    ]


def reviews_of(runner: "Runner", output: TypedOutput | None) -> list[Review]:
    receipts = Receipts(runner.registry)
    return [
        whole_answer,
        remind_of_plan,
        *([output] if output else []),
        SendBack(runner.help, receipts, runner.workspace),
        SameLanguage(runner.help, runner.instructions),
        receipts,
        runner.routing.escalate,
        offer_to_drop_results,
    ]
