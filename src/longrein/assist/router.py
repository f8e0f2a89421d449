"""Lets the model choose a task, and confirms a choice that changes something."""

import random
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from longrein.assist.desk import Desk
from longrein.assist.evidence.files import nothing_found
from longrein.assist.prompts import FORMS, REMARKS, TASKS, Form, Task
from longrein.assist.request.follow_up import make_standalone
from longrein.assist.request.language import wanted_language
from longrein.assist.tasks.look_up import in_files_after_all
from longrein.assist.tasks.own_tools import use_own_tools
from longrein.assist.tasks.skills import skill_tasks
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.core.tokens import clip
from longrein.tools.kit import Host
from longrein.tools.output import as_json

_MOST_STEPS = 3
_REQUEST_TOKENS = 150
_THEN = ", then more"


def answer_request(request: Request, run: Run, host: Host, without: Collection[str]) -> str:
    """The run's answer. Raises `Pause` for each step that the loop has to take first."""
    desk = Desk(request, run, host)
    desk.without = without
    if "language" not in without:
        desk.language = wanted_language(desk.question, run.conversation.prefix.sections.get("user", ""))
    built_in = {name for name in desk.offered if desk.registry.find(name).is_built_in}
    for task in TASKS.values():
        if not task.needs or built_in.intersection(task.needs):
            desk.tasks |= {each.name: each for each in (skill_tasks(desk, task) if task.name == "skill" else [task])}
    answer = _routed(desk)
    if schema := run.state.output_schema:
        text = f"Request: {desk.question}\n\nWhat was found: {answer}\n\nSchema: {as_json(schema)}"
        return answer if (value := desk.fill(FORMS["typed"], text, schema)) is None else as_json(value)
    return answer


def _routed(desk: Desk) -> str:
    make_standalone(desk)
    is_in_view = _take_attachments(desk)
    if (answer := use_own_tools(desk)) is not None:
        return answer
    form, done, answers = _choice_form(desk), list[str](), list[str]()
    by_label, talking = {task.label: task for task in desk.tasks.values() if task.examples}, TASKS["talk"].label
    while len(done) < _MOST_STEPS:
        labels = [label for label in by_label if label not in (*done, talking)]
        options = [*labels, *(label + _THEN for label in labels), talking]
        chosen = desk.choose(form, _to_choose(desk.question, done), options)
        task = by_label[chosen.removesuffix(_THEN)]
        if answers and task.name == "talk":
            break
        if is_in_view and not (done or task.confirmation or chosen.endswith(_THEN)):
            desk.converse()
        answer = None if done else _first_look(desk, task)
        if answer is None and (not task.confirmation or _agrees(desk, task, task.confirmation)):
            answer = desk.hand_over(task.name)
        if answer is None:
            break
        done.append(task.label)
        answers.append(answer)
        desk.facts = [*desk.facts, answer]
        if not chosen.endswith(_THEN) or answer.startswith(nothing_found(desk)):
            break
    if answers:
        return "\n\n".join(answers)
    return desk.hand_over("know") or desk.converse()


def _take_attachments(desk: Desk) -> bool:
    """Gives whether the request has some, and they are whole in the conversation. Then there is nowhere to look."""
    attachments, request = desk.run.state.attachments, desk.run.conversation.request
    if names := [each.name for each in attachments if each.for_tools]:
        desk.question += f" ({', '.join(names)})"
    desk.facts += [each.in_words for each in attachments if not each.for_tools]
    return not names and bool(attachments or (request and request.pictures))


def _first_look(desk: Desk, chosen: Task) -> str | None:
    """The answer from data that the model knew nothing of when it chose, if that has one."""
    if chosen.confirmation or chosen.name == "talk":
        return None
    if chosen.doubt and not _agrees(desk, chosen, chosen.doubt) and (answer := in_files_after_all(desk)):
        return answer
    looks = [task.first_look for task in desk.tasks.values() if task.first_look and task is not chosen]
    return next(filter(None, map(desk.carry_out, looks)), None)


def _agrees(desk: Desk, task: Task, question: str) -> bool:
    if "confirm" in desk.without:
        return True
    form = FORMS["confirm"]
    # To a question that no example answers with a yes, the model always says no. So the task's own examples do.
    if not any(asked.endswith(question) for asked in form.examples):
        replies = {task.examples[0]: "yes", REMARKS["plain question"]: "no"} | dict.fromkeys(task.examples[1:2], "yes")
        own = {f"Message: {message}\n{question}": as_json(reply) for message, reply in replies.items()}
        form = replace(form, examples=form.examples | own)
    return desk.choose(form, f"Message: {clip(desk.question, _REQUEST_TOKENS)}\n{question}", ("yes", "no")) == "yes"


def _to_choose(question: str, done: Sequence[str]) -> str:
    request = clip(question, _REQUEST_TOKENS)
    return f"{request}\n{REMARKS['next step'].format('; '.join(done))}" if done else request


def _choice_form(desk: Desk) -> Form:
    """The prompt that chooses a task, with the examples of those on offer in a mixed but fixed order."""
    examples = [[(request, as_json(task.label))] for task in desk.tasks.values() for request in task.examples]
    for request, names in FORMS["two steps"].examples.items():
        if desk.tasks.keys() >= set(names.split()):
            first, second = (desk.tasks[name].label for name in names.split())
            examples.append([(request, as_json(first + _THEN)), (_to_choose(request, [first]), as_json(second))])
    random.Random(0).shuffle(examples)
    return replace(FORMS["choose"], examples=dict(turn for each in examples for turn in each))
