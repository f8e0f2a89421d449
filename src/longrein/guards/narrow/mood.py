"""What kind of message a request is, as a question of its own."""

from longrein.core.tokens import clip
from longrein.tools.desk import Desk, Form
from longrein.tools.output import as_json

ORDER, QUESTION, SMALL_TALK = "Asks to do something", "Asks a question", "Small talk"
_EXAMPLES = (
    ("Which parcels were returned?", QUESTION),
    ("小金的包裹都不要了，退回去", ORDER),
    ("Kim is moving. Get her the lightest van, if one is free", ORDER),
    ("V2 是谁租的？", QUESTION),
    ("好的，明天见", SMALL_TALK),
    ("List the closed tickets", QUESTION),
    ("V2 周五没人用的话就给小周留着，不然算了", ORDER),
    ("Could you close ticket T4?", ORDER),
    ("Tell me whether the rent has been paid", QUESTION),
    ("Lovely, cheers", SMALL_TALK),
    ("帮我看看工单关了没有", QUESTION),
    ("The T5 ticket is no longer needed", ORDER),
)
MOOD = Form(
    "mood", "Say what kind of message each one is.", [(text, as_json(kind)) for text, kind in _EXAMPLES], most_tokens=12
)


def mood(desk: Desk) -> str:
    return desk.choose(MOOD, clip(desk.question, 150), (ORDER, SMALL_TALK, QUESTION))
