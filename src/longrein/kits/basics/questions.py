"""A question to the user. It waits as an approval does, so it outlasts the process and reaches up from a sub-agent."""

from longrein.core.caller import Context
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.tools.tool import Tool
from longrein.tools.traits import Action


def ask_user(question: str, ctx: Context, run: Run | None) -> str:
    """Ask the user for something that you need and cannot find out, and wait for their answer."""
    for each in list(run.state.approvals.values()) if run else ():
        if each.request.call_id == ctx.call_id and each.decided:
            return each.decided.answer
    raise ToolError("There is nobody to ask.")


def _action(arguments: Json, run: Run) -> Action:
    if not (question := arguments["question"].strip()):
        raise ToolError("The question is empty.")
    return Action(question, asks=True, title=say("question-for-you"), preview=question, kind="question")


asking = Tool(ask_user, read_only=True, asks_user=True, action=_action)
