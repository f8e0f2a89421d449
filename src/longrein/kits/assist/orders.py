"""Separate questions about an order: its condition, and which changes it asks for. A call passes them over."""

from longrein.core.tokens import clip
from longrein.tools.desk import Desk, Form
from longrein.tools.output import as_json

ALWAYS, ONLY_IF = "Do it in any case", "Do it only if something is so"
_ORDERS = (
    ("Order more toner if we have fewer than 5", ONLY_IF),
    ("把小周的工单都关掉", ALWAYS),
    ("V2 周五没人用的话就租下来，不然不用了", ONLY_IF),
    ("Hire the lightest van that can take 2 tonnes, for Monday", ALWAYS),
    ("查查 K7 到了没有，没到就催一下", ONLY_IF),
    ("Kim has left. Close all of her tickets", ALWAYS),
    ("Send the parcel back, unless it has been opened", ONLY_IF),
    ("小吴垫了运费，把钱还给他", ALWAYS),
    ("Find Kim the cheapest slot that is long enough, and take it", ALWAYS),
    ("K7 寄错了，退回去吧", ALWAYS),
)
CONDITION = Form(
    "condition",
    "Say whether each request is to be carried out in any case.",
    [(order, as_json(kind)) for order, kind in _ORDERS],
    most_tokens=14,
)
HOLDS = Form(
    "holds",
    "The request is to be carried out only on a condition. Name the condition, say what the facts show, and then "
    "whether the condition is met.",
    [
        (
            'Facts:\nhires(): [{"van":"V2","day":"周五"}]\n\nRequest: V2 周五没人用的话就租下来，不然不用了',
            '{"condition":"V2 周五没人用","found":"V2 周五已被租用，有人用。","met":"no"}',
        ),
        (
            "Facts:\ntoners(): 3\n\nRequest: Order more toner if we have fewer than 5",
            '{"condition":"fewer than 5 toners","found":"We have 3, which is fewer than 5.","met":"yes"}',
        ),
        (
            'Facts:\nweight(parcel="K7"): 12\n\nRequest: Should K7 weigh over 20, book a courier. If not, leave it',
            '{"condition":"K7 weighs over 20","found":"K7 weighs 12, which is not over 20.","met":"no"}',
        ),
        (
            'Facts:\nhires(): [{"van":"V1","day":"Monday"},{"van":"V3","day":"Friday"}]\n\n'
            "Request: Hire V1 for Friday if it is free",
            '{"condition":"V1 is free on Friday","found":"V1 is hired only on Monday, not on Friday.","met":"yes"}',
        ),
        (
            'Facts:\nparcel(id="K7"): {"state":"运输中"}\n\nRequest: 查查 K7 到了没有，没到就催一下',
            '{"condition":"K7 还没到","found":"K7 在运输中，还没到。","met":"yes"}',
        ),
    ],
    most_tokens=140,
)
ONE, SEVERAL = "One kind of task", "Several different tasks"
_WHOLES = (
    ("小周的工单都关掉，一个不留", ONE),
    ("Close T4, and get Kim a van for Friday", SEVERAL),
    ("See if V2 is free, and hire it if so. Otherwise just tell me", ONE),
    ("把 K7 退回去，再给小金发条短信", SEVERAL),
    ("小吴垫了运费，把钱还给他", ONE),
    ("What is the area of a circle of radius 2? Also, how far is Hull from York?", SEVERAL),
    ("Kim is moving. Hire V1 for Monday and V2 for Friday", ONE),
)
PARTS = Form(
    "parts",
    "Say how many kinds of task each request asks for.",
    [(order, as_json(kind)) for order, kind in _WHOLES],
    most_tokens=10,
)
_ORDERS_IT = "It tells you to do this"
_ASKS_ABOUT_IT, _WANTS_ANOTHER = "It only asks about this", "It wants something else"
_STANCES = (
    ("send_back: Return a parcel.", "小金那几个包裹，破了的都退掉", _ORDERS_IT),
    ("send_back: Return a parcel.", "Has K7 been sent back?", _ASKS_ABOUT_IT),
    ("close_ticket: Close a ticket.", "Hire V2 for Monday if it is free, or else tell me", _WANTS_ANOTHER),
    ("hire_van: Hire a van for a day.", "Close T4, and get Kim a van for Friday", _ORDERS_IT),
    ("close_ticket: Close a ticket.", "小周的工单都关了吗", _ASKS_ABOUT_IT),
    ("return_van: End a hire.", "Get Kim a van for Friday", _WANTS_ANOTHER),
)
STANCE = Form(
    "stance",
    "Say what the message has to do with the action.",
    [(f"Action: {action}\nMessage: {message}", as_json(stance)) for action, message, stance in _STANCES],
    most_tokens=12,
)
_VERDICT = {
    "type": "object",
    "properties": {"condition": {"type": "string"}, "found": {"type": "string"}, "met": {"enum": ["yes", "no"]}},
    "required": ["condition", "found", "met"],
    "additionalProperties": False,
}


def has_condition(desk: Desk) -> bool:
    return desk.choose(CONDITION, clip(desk.question, 300), (ALWAYS, ONLY_IF)) == ONLY_IF


def condition_checked(desk: Desk) -> tuple[bool, str]:
    """Whether it is met, and what the facts show."""
    facts = clip("\n".join(desk.facts), desk.room)
    verdict = desk.fill(HOLDS, f"Facts:\n{facts}\n\nRequest: {clip(desk.question, 300)}", _VERDICT) or {}
    return verdict.get("met") == "yes", str(verdict.get("found", ""))


def has_several_parts(desk: Desk) -> bool:
    return desk.choose(PARTS, clip(desk.question, 300), (SEVERAL, ONE)) == SEVERAL


def is_ordered(desk: Desk, action: str) -> bool:
    text = f"Action: {action}\nMessage: {clip(desk.question, 300)}"
    return desk.choose(STANCE, text, (_ORDERS_IT, _ASKS_ABOUT_IT, _WANTS_ANOTHER)) == _ORDERS_IT
