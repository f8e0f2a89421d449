"""Lets the model choose the kind of work, and confirms a choice that changes something."""

import random
from collections.abc import Sequence

from msgspec.structs import replace

from longrein.core.tokens import clip
from longrein.guards.narrow.reading import nothing_found
from longrein.kits.assist.follow_up import make_standalone
from longrein.kits.assist.looking import in_files_after_all
from longrein.kits.assist.own_tools import use_own_tools
from longrein.tools.desk import COUNTING, KNOWING, LOOKING, TALKING, WRITING, Desk, Form, Work
from longrein.tools.output import as_json

_MOST_STEPS = 3
_REQUEST_TOKENS = 150
_THEN = ", then more"
_PLAIN_QUESTION = "各门店的销量是多少？"

CONFIRM = Form(
    "confirm",
    'Read the message, and answer the question about it with "yes" or "no".',
    [
        (
            "Message: Cheers, see you tomorrow\nDoes it ask to delete, move or rename files, or to run a command?",
            '"no"',
        ),
        ("Message: 通讯录里老王的电话换成 5521 了\nDoes it want something in a file to be changed or added?", '"yes"'),
        (
            "Message: What does the plan say about the new price?\n"
            "Does it want something in a file to be changed or added?",
            '"no"',
        ),
        ("Message: 把结论存到 结论.md\nDoes it ask for a file to be made?", '"yes"'),
        ("Message: Keep the poem as rain.docx\nDoes it ask for a file to be made?", '"yes"'),
        ("Message: 先存起来吧\nDoes it ask for a file to be made?", '"yes"'),
        ("Message: Write me a haiku about rain\nDoes it ask for a file to be made?", '"no"'),
        (
            "Message: Clear out the temp files\nDoes it ask to delete, move or rename files, or to run a command?",
            '"yes"',
        ),
        (
            "Message: The to-do list needs 'call Sam' too\nDoes it want something in a file to be changed or added?",
            '"yes"',
        ),
        ("Message: 去广州开会，一天的餐补是多少\nIs it about the weather or the temperature?", '"no"'),
        ("Message: Will I want gloves in Riga?\nIs it about the weather or the temperature?", '"yes"'),
        ("Message: Right, understood\nDoes it tell something to keep in mind for later?", '"no"'),
        ("Message: 你还记得我住哪儿吗\nDoes it tell something to keep in mind for later?", '"no"'),
        ("Message: I'm vegetarian, don't forget\nDoes it tell something to keep in mind for later?", '"yes"'),
    ],
    most_tokens=8,
)
# A request, its first kind of work, and its second.
_IN_TWO_STEPS = (
    ("Total the March orders and put the figure in march.txt", COUNTING, WRITING),
    ("查一下报销上限，然后写进 备忘.md", LOOKING, WRITING),
)


def carry_out_request(desk: Desk) -> str:
    """Raises `Pause` until the work is done."""
    make_standalone(desk)
    is_in_view = _take_attachments(desk)
    if (answer := use_own_tools(desk)) is not None:
        return answer
    form, done, answers = _choice_form(desk), list[str](), list[str]()
    if len(desk.works) == 1:
        desk.converse()
    while len(done) < _MOST_STEPS:
        labels = [label for label, work in desk.works.items() if work.examples and label not in (*done, TALKING)]
        chosen = desk.choose(
            form, _to_choose(desk.question, done), [*labels, *(label + _THEN for label in labels), TALKING]
        )
        work = desk.works[chosen.removesuffix(_THEN)]
        if answers and work.label == TALKING:
            break
        if is_in_view and not (done or work.confirmation or chosen.endswith(_THEN)):
            desk.converse()
        answer = None if done else _first_look(desk, work)
        if answer is None and _is_confirmed(desk, work):
            answer = desk.hand_over(work.label)
        if answer is None:
            break
        done.append(work.label)
        answers.append(answer)
        desk.facts = [*desk.facts, answer]
        if not chosen.endswith(_THEN) or answer.startswith(nothing_found(desk)):
            break
    if answers:
        return "\n\n".join(answers)
    return desk.hand_over(KNOWING) or desk.converse()


def _take_attachments(desk: Desk) -> bool:
    """Gives whether the request has some, and they are whole in the conversation. Then there is nowhere to look."""
    attachments, request = desk.run.state.attachments, desk.run.context.request
    if names := [each.name for each in attachments if each.for_tools]:
        desk.question += f" ({', '.join(names)})"
    desk.facts += [each.in_words for each in attachments if not each.for_tools]
    return not names and bool(attachments or (request and request.pictures))


def _first_look(desk: Desk, chosen: Work) -> str | None:
    """The model chose without knowing what data the user has."""
    if chosen.confirmation or chosen.label == TALKING:
        return None
    if chosen.doubt and not _agrees(desk, chosen, chosen.doubt) and (answer := in_files_after_all(desk)):
        return answer
    looks = [work.first_look for work in desk.works.values() if work.first_look and work is not chosen]
    return next(filter(None, (look(desk) for look in looks)), None)


def _is_confirmed(desk: Desk, work: Work) -> bool:
    return not work.confirmation or _agrees(desk, work, work.confirmation)


def _agrees(desk: Desk, work: Work, question: str) -> bool:
    if "confirm" in desk.without:
        return True
    return desk.agrees(_confirm_form(work, question), f"Message: {clip(desk.question, _REQUEST_TOKENS)}\n{question}")


def _confirm_form(work: Work, question: str) -> Form:
    """To a question that no example answers with a yes, the model always says no. So the work's own examples do."""
    if any(asked.endswith(question) for asked, _ in CONFIRM.examples):
        return CONFIRM
    first, *others = work.examples
    replies = [(first, "yes"), (_PLAIN_QUESTION, "no"), *((each, "yes") for each in others[:1])]
    own = [(f"Message: {message}\n{question}", as_json(reply)) for message, reply in replies]
    return replace(CONFIRM, examples=[*CONFIRM.examples, *own])


def _to_choose(question: str, done: Sequence[str]) -> str:
    request = clip(question, _REQUEST_TOKENS)
    return f"{request}\n(Done: {'; '.join(done)}. What comes next?)" if done else request


def _choice_form(desk: Desk) -> Form:
    """The examples are earlier turns, in a mixed but fixed order. As a list in the instructions they did far worse."""
    examples = [[(request, as_json(work.label))] for work in desk.works.values() for request in work.examples]
    for request, first, second in _IN_TWO_STEPS:
        if first in desk.works and second in desk.works:
            examples.append([(request, as_json(first + _THEN)), (_to_choose(request, [first]), as_json(second))])
    random.Random(0).shuffle(examples)
    instructions = "You sort requests to an office assistant. Reply with the kind of work that each one needs."
    return Form("choose", instructions, [turn for each in examples for turn in each], most_tokens=24)
