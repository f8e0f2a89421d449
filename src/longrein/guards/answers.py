"""Reviews that keep a run from ending `ok` on something that is not a whole answer."""

from longrein.core.events import Nudged
from longrein.core.hooks import Ending
from longrein.core.run import Run
from longrein.core.words import say


def whole_answer(ending: Ending, run: Run) -> Ending | None:
    reply, nudges = run.state.reply, run.state.nudges
    if ending.status != "ok" or reply is None:
        return ending
    if reply.finish == "filtered":
        return Ending("failed", say("content-filter"), "refused")
    if not run.state.answer.strip():
        if not nudges["empty"]:
            run.record(Nudged("empty", "Your reply was empty. Call a tool, or give your answer now."))
            return None
        if reply.finish == "length":
            return Ending("failed", say("output-limit-before-answer"))
        return Ending("failed", say("only-reasoned" if reply.reasoning else "empty-reply"))
    if reply.finish == "length":
        if nudges["continue"] or run.state.limit_reached():
            return Ending("budget", say("output-limit"))
        run.record(Nudged("continue", "Your answer was cut off. Continue exactly where it stopped, repeating nothing."))
        return None
    return ending


def offer_to_drop_results(ending: Ending, run: Run) -> Ending:
    """Tells the user how to drop text that a provider refuses, since it would fail every later turn as well."""
    if ending.fault != "refused" or not run.conversation.latest_results():
        return ending
    offer = "If a tool's result is the cause, remove the latest with /drop (or -c --drop-results) and ask again."
    return Ending(ending.status, f"{ending.reason} {offer}", ending.fault)
