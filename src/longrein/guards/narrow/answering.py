"""Answers from facts that are in view. Code redoes the sums, and refuses a figure that comes from nowhere."""

from longrein.core.errors import ToolError
from longrein.core.messages import ToolCall, ToolResult
from longrein.core.tokens import clip
from longrein.guards.narrow.currency import without_invented_currency
from longrein.guards.narrow.glosses import glosses
from longrein.guards.receipts.arithmetic import evaluate
from longrein.guards.receipts.check import Evidence, number_receipts
from longrein.guards.receipts.numbers import numbers_in, plain_text
from longrein.guards.receipts.working import with_sums_redone
from longrein.host.text import paragraphs
from longrein.tools.desk import Desk, Form

NOT_FOUND = "NOT FOUND"

READ = Form(
    "read",
    "Answer the question from the material alone, in one or two sentences. Copy names and figures exactly and in full. "
    "To a yes-or-no question, begin with Yes or No. "
    "The question may use other words than the material. Write any calculation as an equation. "
    f"If the material is about something else, reply {NOT_FOUND}.",
    [
        (
            "[rules.md] Members may borrow a kayak for 12 dollars an hour. The boathouse shuts at 18:00.\n\n"
            "Question: What do three hours in a boat cost?",
            "A kayak is 12 dollars an hour, so 12 × 3 = 36 dollars.",
        ),
        (
            "[须知.md] 游泳馆年卡 1200 元，储物柜押金 50 元。\n\n问题：私教课一节多少钱？",
            NOT_FOUND,
        ),
        (
            "[Ada Quill.md] Ada Quill is a Welsh poet, born in 1961.\n"
            "[Tom Reyes.md] Tom Reyes (born 1948) is a chef.\n\n"
            "Question: Are Ada Quill and Tom Reyes both poets?",
            "No. Ada Quill is a poet, but Tom Reyes is a chef.",
        ),
        (
            "[租约.docx] 月租金 6000 元。迟延付款的，每日加收月租金的 0.3%。\n\n问题：房租拖了 4 天，要多给多少？",
            "迟延付款每日加收月租金的 0.3%，6000 × 0.3% × 4 = 72 元。",
        ),
        (
            "[青溪镇.md] 青溪镇始建于明代，以竹编闻名，下辖东坪、西岭两个村。\n\n问题：青溪镇有什么特产？",
            "青溪镇以竹编闻名。",
        ),
    ],
    most_tokens=260,
    heeds_user=True,
)
REPORT = Form(
    "report",
    "Answer the question from the results, briefly. Copy names, figures and links exactly. "
    "Write any calculation as an equation. If a result is an error, say what could not be done, and why.",
    [
        (
            'stock(item="bolts"): 120\nstock(item="nuts"): 45\n\nQuestion: How many more bolts than nuts are there?',
            "There are 120 bolts and 45 nuts, so 120 - 45 = 75 more bolts.",
        ),
        (
            '{"columns":["门店","sum(销量)"],"rows":[["城东店",3150]]}\n\n问题：哪家店卖得最好？卖了多少？',
            "城东店卖得最好，销量是 3150。",
        ),
        (
            "SELECT count(*) FROM trips WHERE km > 50\nResult: 7\n\nQuestion: In trips.csv, how many were over 50 km?",
            "7 trips were over 50 km.",
        ),
        (
            'hire_van(van="V2", day="周五"): ok\n\n问题：V2 周五没人用的话就租下来',
            "已租下 V2，周五使用。",
        ),
        (
            'parcel(id="K7"): Error: No parcel K7.\n\nQuestion: Where is parcel K7?',
            "I could not find it: there is no parcel K7.",
        ),
    ],
    most_tokens=400,
    heeds_user=True,
)
EXPRESSION = Form(
    "expression",
    "Write the one arithmetic expression that answers the question, with the figures that are given, and nothing else.",
    [
        ("Desks: 14, at 230 each. Delivery: 60.\n\nQuestion: What is the bill?", '"14 * 230 + 60"'),
        ("甲 8.5，乙 -3，丙 11\n\n问题：三个的平均数是多少？", '"(8.5 + -3 + 11) / 3"'),
    ],
    most_tokens=120,
)

# With no equals sign to hand, it cannot go on to guess the result.
_EXPRESSION_SCHEMA = {"type": "string", "pattern": "^[0-9a-z+*/^%!(),. -]+$"}


def posed(desk: Desk, material: str) -> str:
    """The material and the question, with a reminder of the language."""
    rates = "；".join(dict.fromkeys(glosses(desk.question[:1000]))) if "glosses" not in desk.without else ""
    question = clip(desk.question, desk.room // 2) + (f"（{rates}）" if rates else "")
    return paragraphs(
        clip(material, desk.room), desk.words(f"Question: {question}", f"问题：{question}\n请用中文回答。")
    )


def read(desk: Desk, material: str, form: Form = READ) -> str | None:
    """The answer that the material gives, or None if it gives none."""
    answer = desk.ask(form, posed(desk, material))
    return None if not answer or NOT_FOUND in answer.upper() else checked(desk, answer, material)


def report(desk: Desk) -> str:
    """The answer from all that has been found. If the model's will not do, it is the results themselves."""
    material = "\n".join(desk.facts)
    return checked(desk, desk.ask(REPORT, posed(desk, material)), material) or clip(desk.facts[-1], 400)


def checked(desk: Desk, answer: str, material: str) -> str | None:
    """The answer with its sums put right; or None if it has a figure that nothing backs and no sum gives."""
    if "send_back" in desk.without:
        return answer
    known = f"{material}\n{desk.question}\n{desk.run.context.prefix.instructions}"
    answer, evidence = sums_checked(desk, without_invented_currency(answer, known)), [Evidence("material", known)]
    unbacked = {receipt.text for receipt in number_receipts(answer, evidence) if not receipt.source}
    if len(unbacked) != 1:  # one sum cannot account for several
        return None if unbacked else answer
    expression = expression_for(desk, material)
    if not all(receipt.source for receipt in number_receipts(expression, evidence)):
        return None
    worked = calculated(desk, expression)
    if worked and all(each.source for each in number_receipts(answer, [*evidence, Evidence("sum", worked)])):
        return answer
    return worked


def expression_for(desk: Desk, material: str) -> str:
    return str(desk.fill(EXPRESSION, posed(desk, material), _EXPRESSION_SCHEMA) or "").strip()


def sums_checked(desk: Desk, answer: str) -> str:
    """Redoes the sums. The calculator is called too, so that the log shows where each figure is from."""
    mended, sums = with_sums_redone(plain_text(answer))
    if sums and (calculator := _calculator(desk)):
        desk.calls([ToolCall(calculator, {"expression": expression}) for expression in sums])
    return answer if mended == plain_text(answer) else mended.replace("、", "，")


def calculated(desk: Desk, expression: str) -> str | None:
    """The expression with its result, unless it is no sum."""
    try:
        value = evaluate(expression) if len(list(numbers_in(expression))) > 1 or "(" in expression else None
    except ToolError:
        return None
    if value is not None and (calculator := _calculator(desk)):
        desk.call(calculator, expression=expression)
    return None if value is None else f"{expression} = {value}"


def _calculator(desk: Desk) -> str:
    return next((name for name, tool in desk.registry.tools.items() if tool.traits.only_restates), "")


def not_done(desk: Desk, result: ToolResult) -> str:
    cause = result.text.removeprefix("Error: ").removeprefix("Not run: ").removesuffix(" Do not try another way round.")
    return desk.words(f"That was not done: {cause}", f"没有完成：{cause}")
