"""Has the model say what kind of work a request is, and which earlier turn it goes on from."""

import json
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from longrein.assist.conversation import Turn
from longrein.assist.desk import Desk, form_of, turns_of
from longrein.assist.evidence.file_names import has_file_ending, is_spoken_of, likeliest_names, named_files
from longrein.assist.prompts import FORMS, TASKS, Form, Task
from longrein.assist.tasks.office import office_task
from longrein.assist.tasks.read import written_sum
from longrein.core.protocols import Shortcut
from longrein.core.tokens import clip
from longrein.formats.amounts import amounts_in
from longrein.kits.guidance.skills import Skills
from longrein.machine.terms import telling_terms

_MOST_SKILLS, _GIST_CHARS, _QUICK_EXAMPLES = 12, 200, 3
Tasks = dict[str, Task]


def put_the_thread_last(desk: Desk) -> None:
    """After a side question, a small model takes the request to be about that, and not about the turn before it."""
    threads: list[list[Turn]] = []
    for turn in desk.turns:
        if threads and _follows(turn, threads[-1][-1]):
            threads[-1].append(turn)
        else:
            threads.append([turn])
    if len(threads) < 2:
        return
    asked = {term for term in telling_terms(desk.question) if not term.isdigit()}
    akin = [thread for thread in threads if asked & telling_terms(" ".join(turn.question for turn in thread))]
    by_question = {" ".join(clip(turn.question, 15).split()): thread for thread in threads for turn in thread}
    meant = (
        akin[0] if len(akin) == 1 else by_question[desk.choose(FORMS["thread"], desk.requested(150), [*by_question])]
    )
    desk.turns = [turn for thread in sorted(threads, key=lambda each: each is meant) for turn in thread]


def _follows(turn: Turn, last: Turn) -> bool:
    """Whether a turn is on the same matter as the one before: in the same file, or with two of its question's words."""
    shared = telling_terms(last.question) & telling_terms(f"{turn.question} {turn.said}")
    return len(shared) > 1 or (turn.is_a_sum == last.is_a_sum and not set(turn.files).isdisjoint(last.files))


def task_for(desk: Desk, tasks: Tasks) -> Task:
    """The task that the request is. The model first puts it in plain English, which steadies its choice."""
    by_label = {task.label: task for task in tasks.values() if task.label}
    examples = _examples(FORMS["sort"], tasks)
    for label, skill in by_label.items():
        if skill.name.startswith("skill "):
            examples[f"Request: {skill.arguments[1]}"] = json.dumps({"gist": f"Wants to {label}.", "kind": label})
    schema = form_of(gist={"type": "string", "maxLength": _GIST_CHARS}, kind={"enum": list(by_label)})
    reply = (
        desk.fill(replace(FORMS["sort"], examples=examples), desk.briefly(), schema, shortcut=_shortcut(desk, tasks))
        or {}
    )
    desk.gist = reply.get("gist", "")
    task = by_label.get(reply.get("kind", ""), tasks["answer"])
    if task.name in ("answer", "write_file", "change_file", "talk") and (name := office_task(desk)) in tasks:
        return tasks[name]
    if task.name == "answer" and _names_a_new_file(desk) and _wants_a_change(desk):  # it saw only the first step
        return tasks.get("write_file", task)
    if task.name == "talk" and _speaks_of_a_file(desk) and _wants_a_change(desk):
        return tasks.get("change_file", task)
    desk.goes_on = bool(desk.turns) and _only_goes_on(desk, task)
    return tasks.get("sum", tasks["answer"]) if desk.goes_on else task


def _examples(form: Form, tasks: Tasks) -> dict[str, str]:
    parts = {asked: said.partition(": ") for asked, said in form.examples.items()}
    offered = {asked: (tasks[name], gist) for asked, (name, _, gist) in parts.items() if name in tasks}
    return {asked: json.dumps({"gist": gist, "kind": task.label}) for asked, (task, gist) in offered.items()}


def _shortcut(desk: Desk, tasks: Tasks) -> Shortcut | None:
    """With three examples the model tells a question as well as with all, and with a few more it tells talk.

    It takes some questions on files for sums, so a sum is believed only if it is written out, or there is no file.
    """
    if desk.turns or any(name.startswith("skill ") for name in tasks):
        return None
    form, names = FORMS["quick sort"], {task.label: task.name for task in tasks.values()}
    turns = turns_of(replace(form, examples=_examples(form, tasks)))

    def task_in(reply: str) -> str:
        with suppress(ValueError, KeyError, TypeError):
            return names[json.loads(reply)["kind"]]
        return ""

    def will_do(reply: str) -> bool | Shortcut:
        if (name := task_in(reply)) == "talk":
            return Shortcut(form.instructions, turns, lambda again: task_in(again) == "talk")
        return name == "answer" or (name == "sum" and bool(written_sum(desk) or not desk.workspace.has_files()))

    return Shortcut(form.instructions, turns[: 2 * _QUICK_EXAMPLES], will_do)


def _only_goes_on(desk: Desk, task: Task) -> bool:
    """Whether a follow-up that was taken for this task only wants the last answer worked out anew."""
    last, is_question = desk.turns[-1], desk.gist.startswith("Asks") and not desk.gist.startswith("Asks to")
    if task.name == "talk":  # in which the model would make up more of what the files gave
        return bool(last.files) and is_question
    if task.name == "answer":
        return last.is_a_sum and any(amounts_in(desk.question))
    return task.name == "change_file" and (is_question or not _wants_a_change(desk))


def _names_a_new_file(desk: Desk) -> bool:
    return has_file_ending(desk.question) and not named_files(desk, desk.question)[0]


def _speaks_of_a_file(desk: Desk) -> bool:
    return any(is_spoken_of(name, desk.question) for name in likeliest_names(desk, 2, least_shared=1))


def _wants_a_change(desk: Desk) -> bool:
    return desk.classify(FORMS["wish"]) == "change"


def on_offer(desk: Desk) -> Iterator[Task]:
    built_in = {name for name in desk.offered if desk.registry.find(name).is_built_in}
    for task in (task for task in TASKS.values() if not task.needs or built_in.intersection(task.needs)):
        if task.name != "skill":
            yield task
            continue
        for name, skill in list(Skills(desk.workspace).found().items())[:_MOST_SKILLS]:
            arguments = (name, skill.description[:150])
            yield replace(task, name=f"skill {name}", label=task.label.format(name), arguments=arguments)
