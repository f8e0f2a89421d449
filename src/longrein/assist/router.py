"""Takes a request through its steps: what kind of work it is, what that needs, and the work itself."""

from collections.abc import Collection, Sequence
from pkgutil import resolve_name

from longrein.assist.checks.answers import nothing_found
from longrein.assist.desk import Desk, Failure
from longrein.assist.evidence.places import finders
from longrein.assist.prompts import FORMS, REMARKS
from longrein.assist.sorting import Tasks, on_offer, put_the_thread_last, task_for
from longrein.assist.tasks.own_tools import use_own_tools
from longrein.assist.tasks.routines import see_to_routines
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.machine.text import paragraphs
from longrein.tools.kit import Host
from longrein.tools.output import as_json


def answer_request(request: Request, run: Run, host: Host, without: Collection[str]) -> str:
    """The run's answer. Raises `Pause` for each step that the loop has to take first."""
    desk = Desk(request, run, host, without)
    answer = str(_routed(desk))  # the log takes no `Failure`
    if schema := run.state.output_schema:
        text = f"Request: {desk.question}\n\nWhat was found: {answer}\n\nSchema: {as_json(schema)}"
        return answer if (value := desk.fill(FORMS["typed"], text, schema)) is None else as_json(value)
    return answer


def _routed(desk: Desk) -> str:
    is_in_view, tasks = _take_attachments(desk), {task.name: task for task in on_offer(desk)}
    if (answer := see_to_routines(desk)) is not None:
        return answer
    put_the_thread_last(desk)
    if (answer := use_own_tools(desk)) is not None:
        return answer
    desk.gist = ""
    task = task_for(desk, tasks)
    if task.name == "talk" or (is_in_view and not task.is_deed):
        abilities = "; ".join(each.label for each in tasks.values() if each.label)
        desk.converse(remark=REMARKS["abilities"].format(abilities))
    if not task.is_deed:
        return _first_answer(desk, tasks, [task.name, *task.otherwise]) or nothing_found(desk)
    desk.is_first_step = True
    found = _first_answer(desk, tasks, task.after) if not is_in_view else ""
    if isinstance(found, Failure) or (found is None and any(name in tasks for name in task.after)):
        return paragraphs(
            found or nothing_found(desk), desk.words("So I have changed nothing.", "所以我没有做任何改动。")
        )
    not_done = desk.words("I could not work out the change, so that is not done.", "我没能确定怎么改，这一步没有做。")
    return paragraphs(found or "", _first_answer(desk, tasks, [task.name, *task.otherwise]) or not_done)


def _first_answer(desk: Desk, tasks: Tasks, names: Sequence[str]) -> str | None:
    for task in (tasks[name] for name in names if name in tasks):
        if task.function:
            answer: str | None = resolve_name(f"longrein.assist.tasks.{task.function}")(desk, *task.arguments)
        else:
            offered = {tasks[name].source: name for name in task.sources if name in tasks}
            answer = _first_answer(desk, tasks, finders(desk, offered))
        if answer is not None:
            return answer
    return None


def _take_attachments(desk: Desk) -> bool:
    """Gives whether the request has some, and they are whole in the conversation. Then there is nowhere to look."""
    attachments, request = desk.run.state.attachments, desk.run.conversation.request
    if names := [each.name for each in attachments if each.for_tools]:
        desk.question += f" ({', '.join(names)})"
    desk.facts += [each.in_words for each in attachments if not each.for_tools]
    return not names and bool(attachments or (request and request.pictures))
