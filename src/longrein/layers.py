"""Everything that is wrapped around the loop, in its order."""

from typing import TYPE_CHECKING

from longrein.assist.clues import Clues
from longrein.assist.drafts import Drafts
from longrein.assist.files import Prefetch
from longrein.assist.focus import Focus
from longrein.assist.glosses import Glosses
from longrein.assist.send_back import SameLanguage, SendBack
from longrein.assist.steering import HoldBack, Restate, ShortReplies
from longrein.assist.word_problems import WordProblems
from longrein.children import Delegation, OneChangeAtATime
from longrein.core.protocols import Middleware, Review
from longrein.memory.tools import Recall
from longrein.middleware.answers import TypedOutput, offer_to_drop_results, whole_answer
from longrein.middleware.approvals import Approvals
from longrein.middleware.compaction import Compaction
from longrein.middleware.long_results import LongResults
from longrein.middleware.repeats import Repeats
from longrein.middleware.retry import Retry
from longrein.middleware.routing import PrivateSessions
from longrein.middleware.truncation import SilentTruncation
from longrein.middleware.unknown_price import UnknownPrice
from longrein.receipts.review import Receipts
from longrein.tools.builtin.guidance import NearestAgentsFile
from longrein.tools.builtin.plan import remind_of_plan
from longrein.undo.checkpoints import Checkpoints

if TYPE_CHECKING:
    from longrein.runner import Runner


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
