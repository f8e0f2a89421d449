"""A small model's way through arithmetic. It reasons in prose, since with a calculator it guesses one formula."""

from longrein.core.tokens import clip, text_tokens
from longrein.guards.narrow.answering import calculated, expression_for, posed, sums_checked
from longrein.guards.narrow.searching import material_of, needed_after_all, search
from longrein.tools.desk import Desk, Form, Work

SOLVE = Form(
    "solve",
    "Solve the problem step by step, briefly, in the user's language. Write each calculation as an equation. "
    "End with one sentence that gives only the final result.",
    most_tokens=700,
    heeds_user=True,
)
_SHORT_TOKENS = 16


def work_out(desk: Desk) -> str | None:
    material = "\n".join(desk.facts)
    if text_tokens(desk.question) <= _SHORT_TOKENS and (direct := calculated(desk, expression_for(desk, material))):
        return direct
    # A rate or a rule that the sum rests on may be in the user's files.
    material = material or clip(material_of(needed_after_all(desk, search(desk, desk.question))), 500) or desk.earlier
    problem = posed(desk, material) if material or desk.language == "zh" else desk.question
    answer = desk.ask(SOLVE, problem)
    return sums_checked(desk, answer) if answer else calculated(desk, expression_for(desk, material))


SUMS = Work(
    "Work out a sum from figures in the request",
    [
        "What's 17% of 2340?",
        "三箱货每箱 46 件，卖掉 19 件还剩多少？",
        "Ann has 12 pens and buys 3 packs of 8. How many has she now?",
    ],
    work_out,
    needs=["calculate"],
)
