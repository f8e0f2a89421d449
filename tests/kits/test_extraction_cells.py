"""What code makes of what a model has copied: it confirms the words, notes their place, and converts them."""

import json
from datetime import date
from decimal import Decimal

import pytest
from clerk import parts_of
from scripted_server import Say

from longrein.formats.document import Block, Document, row
from longrein.kits.extraction.checking import Checker, Copy
from longrein.kits.extraction.fields import Cell, fields_from
from longrein.kits.extraction.text import Excerpt, Span, Text


def cell_of(field, said, *lines):
    blocks = [each if isinstance(each, Block) else Block(each, page=n) for n, each in enumerate(lines, 1)]
    text = Text(Document(blocks))
    return Checker(Excerpt(text, [Span(0, len(text.whole))])).cell(fields_from([field])[0], Copy.of(said))


@pytest.mark.parametrize(
    ("field", "said", "line", "value"),
    [
        ("fee:number", "壹万贰仟元", "年费为人民币壹万贰仟元整。", Decimal(12_000)),
        ("fee:number", 12000, "年费为人民币壹万贰仟元整。", Decimal(12_000)),
        (
            "fee:number",
            {"quote": "年费壹万贰仟元整，按季", "value": "10200"},
            "第二条 年费壹万贰仟元整，按季付。",
            Decimal(12_000),
        ),
        (
            "ends:date",
            {"quote": "至二〇二六年三月九日止", "value": "2026-09-03"},
            "至二〇二六年三月九日止",
            date(2026, 3, 9),
        ),
        ("fee:number", "1.2", "年费1.2万元", Decimal(12_000)),
        ("fee:number", "1.234,50", "Summe 1.234,50 €", Decimal("1234.50")),
        ("fee:number", "1.234", "Summe 1.234 €, davon 19,90 € Porto", Decimal(1234)),
        ("fee:number", "1,234", "Total $1,234", Decimal(1234)),
        ("fee:number", "80.00", "Credit: (80.00)", Decimal(-80)),
        ("fee:number", "160.00", "Tea 1 160.00", Decimal(160)),
        ("units:number", "10", "Discount 10% on 10 units", Decimal(10)),
        ("off:number", "- 80,00 €", "Rabatt - 80,00 €", Decimal(-80)),
        ("fee:number", "80,00 €", "Miete - 80,00 €", Decimal(80)),
        ("sales:number", "$1,200", "Revenue (in thousands): $1,200", Decimal(1_200_000)),
        ("ends:date:day first", "04/03/2026", "From 03/04/2026 to 04/03/2026", date(2026, 3, 4)),
        ("size", "15 mm", "Either 1.5 mm or 15 mm", "15 mm"),
        ("grade", "A-", "From A+ to A-", "A-"),
        ("years:number", "three (3) years", "for three (3) years", Decimal(3)),
        ("rate:number", "6%", "Tax at 6%", Decimal("0.06")),
        ("rate:number:in percent", "6", "Tax at 6%", Decimal(6)),
        ("总价:number", "120", "合同总价（万元）：120", Decimal(1_200_000)),
        ("总价:number:以万元计", "120", "合同总价（万元）：120", Decimal(120)),
        ("ends:date", "二〇二六年三月九日", "至二〇二六年三月九日止", date(2026, 3, 9)),
        ("ends:date", "2026-03-09", "until the 9th day of March, 2026", date(2026, 3, 9)),
        ("ends:date:day first", "2026-03-04", "Ends 03/04/2026", date(2026, 4, 3)),
        ("seller", "acme trading co.", "Sold by ACME Trading Co., Leeds", "ACME Trading Co."),
        ("seller", "Popular Book Company", "POPULAR R BOOK COMPANY", "POPULAR R BOOK COMPANY"),
        ("seller", "青禾文具（上海）有限公司", "乙方：青禾文具(上海)有限公司", "青禾文具(上海)有限公司"),
        ("code", "00123", "No. 00123", "00123"),
        ("who:list", ["Ana Ruiz", "Bo Li", "ana ruiz"], "between Ana Ruiz and Bo Li", ["Ana Ruiz", "Bo Li"]),
        ("renews:flag", {"quote": "It does not renew", "value": "no"}, "It does not renew.", False),
        ("pays:buyer|seller", {"quote": "运费由乙方承担", "value": "Seller"}, "运费由乙方承担。", "seller"),
    ],
)
def test_a_copy_is_converted_and_keeps_its_page_and_words(field, said, line, value):
    cell = cell_of(field, said, "Heading", line)
    assert (cell.value, cell.where, cell.page) == (value, "page 2", 2)
    assert cell.quote and cell.quote in line


@pytest.mark.parametrize(
    ("field", "said", "line", "note"),
    [
        ("fee:number", "1300", "Fee 1200, tax 100", "not in the file"),
        ("fee:number", "12", "Since 2012 it is 120", "not in the file"),
        ("fee:number", "2026", "Signed 9 March 2026", "not one number"),
        ("fee:number", "100 or 200", "Fee 100 or 200", "not one number"),
        ("fee:number", "1.234", "Summe 1.234 €", "ambiguous: 1.234 / 1234"),
        ("ends:date", "2026-03-10", "Ends 9 March 2026", "not in the file"),
        ("ends:date", "two years later", "It ends two years later", "not one whole date"),
        ("ends:date", "2026-03-04", "Ends 03/04/2026", "ambiguous: 2026-03-04 / 2026-04-03"),
        ("seller", "Globex", "Sold by Acme", "not in the file"),
        ("seller", "Ann", "Planning by Annette", "not in the file"),
        ("code", "INVOICE-2026-00418", "INVOICE-2026-00413", "not in the file"),
        ("seller", {"value": {"name": "Acme"}}, "Acme", "not in the file"),
        ("renews:flag", {"quote": "It renews each year", "value": True}, "It ends in May.", "quotation is not in"),
        ("fee:number", "12.500", "Ziffer 3.10: 12.500 €", "ambiguous"),
        ("fee:number", "half a million", "It is half a million", "not one number"),
        (
            "pets:flag",
            {"quote": "Tenants shall be allowed to keep animals", "value": True},
            "Tenants shall not be allowed to keep animals",
            "quotation",
        ),
        ("renews:flag", True, "It ends in May.", ""),
        ("pays:buyer|seller", {"quote": "Nobody pays", "value": "nobody"}, "Nobody pays.", "nobody"),
        ("fee:number", None, "Fee 100", ""),
        ("seller", "N/A", "Seller: N/A", ""),
    ],
)
def test_what_is_not_there_stays_empty(field, said, line, note):
    cell = cell_of(field, said, line)
    assert cell.value is None
    assert note in cell.note if note else cell == Cell()


def test_of_several_places_the_one_that_fits_the_field_is_cited():
    cell = cell_of(
        "deposit:number:Held as security", "900", "The rent is 900.", "A deposit of 900 is held as security."
    )
    assert (cell.page, cell.quote) == (2, "A deposit of 900 is held as security.")


def test_a_list_keeps_what_is_there_and_tells_of_the_rest():
    cell = cell_of(
        "who:list", ["Ana Ruiz", "Zed Ltd", "Buyer", "Bo Li"], 'Ana Ruiz (the "Buyer") signs.', "So does Bo Li."
    )
    assert (cell.value, cell.where) == (["Ana Ruiz", "Bo Li"], "page 1; page 2")
    assert "Zed Ltd" in cell.note and "Buyer" in cell.note


def test_a_unit_at_the_head_of_a_column_is_applied_to_that_column_only():
    table = row(["项目", "人数", "金额（万元）"]), row(["研发", "35", "1.5"])
    assert [cell_of("n:number", said, *table).value for said in ("35", "1.5")] == [35, 15_000]
    table = "单位：万元", row(["项目", "人数", "预算"]), row(["研发", "35", "1.5"])
    assert [cell_of("n:number", said, *table).value for said in ("35", "1.5")] == [35, 15_000]


LONG = [
    "Service contract between Acme and Birch.",
    *(f"{number}. Each side keeps the other's papers safe, and tells of any loss." for number in range(1, 300)),
]


@pytest.mark.usefixtures("small")
def test_a_small_model_is_shown_the_opening_the_clause_and_a_later_amendment(server, agent, workspace):
    lines = [*LONG[:100], "The yearly charge is $900.", *LONG[100:], "From May, $900 is replaced by $1,100."]
    (workspace / "a.txt").write_text("\n".join(lines))
    server.script(json.dumps({"fee": "the yearly charge is X"}), json.dumps({"fee": "$1,100"}))
    [found] = agent.extract("a.txt", {"type": "object", "properties": {"fee": {"type": "number"}}})
    shown = parts_of(server.requests[-1])[0]
    assert all(each in shown for each in (lines[0], lines[100], lines[-1])) and len(shown) < 3000
    assert (found.value, found.cells["fee"].where) == ({"fee": 1100}, f"line {len(lines)}")


@pytest.mark.usefixtures("small")
def test_an_empty_cell_says_so_when_not_all_of_the_file_was_read(server, agent, workspace):
    (workspace / "a.txt").write_text("\n".join(LONG))
    server.script(then=json.dumps({"court": None, "ends": None}))
    fields = {"court": {"type": "string"}, "ends": {"type": "string", "format": "date"}}
    [found] = agent.extract("a.txt", {"type": "object", "properties": fields})
    assert "parts of this long file" in found.cells["court"].note
    assert not found.cells["ends"].note  # it has no date anywhere


ITEM = {
    "type": "object",
    "properties": {"no": {"type": "string"}, "item": {"type": "string"}, "sum": {"type": "number"}},
}


def listing(body, but=()):
    document = parts_of(body)[0]
    cells = [[each.strip() for each in line.strip("|").split("|")] for line in document.splitlines() if line[0] == "|"]
    items = [{"no": "A-7", "item": name, "sum": total} for name, total in cells if name not in ("Item", "Total", *but)]
    return json.dumps({"items": items})


def invoice(workspace, items):
    lines = ["Invoice A-7", "", "| Item | Sum |", *(f"| {name} | {total} |" for name, total in items)]
    (workspace / "a.md").write_text("\n".join(lines))


def test_each_item_is_a_row_at_its_own_line_and_none_is_doubled_or_made_up(server, agent, workspace):
    invoice(workspace, [("Tea", "3.00"), ("Bun", "3.00"), ("Tea", "3.00")])
    said = [("Tea", "3.00"), ("Bun", "3.00"), ("Bun", "3.00"), ("Tea", "3.00"), ("Cake", "9.00")]
    server.script(json.dumps({"items": [{"no": "A-7", "item": name, "sum": total} for name, total in said]}))
    found = agent.extract("a.md", ITEM, rows=True)
    assert [(row.value["item"], row.cells["sum"].where) for row in found] == [
        ("Tea", "line 4"),
        ("Bun", "line 5"),
        ("Tea", "line 6"),
    ]
    assert "Cake" in found.rows[0].problem


@pytest.mark.usefixtures("small")
def test_a_long_list_is_read_in_parts_each_under_its_header(server, agent, workspace):
    invoice(workspace, [(f"Part {number}", f"{number}.25") for number in range(300)])
    server.script(Say("{", finish="length"), then=listing)
    found = agent.extract("a.md", ITEM, rows=True)
    assert [row.value for row in found] == [{"no": "A-7", "item": f"Part {n}", "sum": n + 0.25} for n in range(300)]
    assert all("| Item | Sum |" in parts_of(body)[0] for body in server.requests) and len(server.requests) > 3


def test_a_line_that_the_model_skips_is_asked_about_again_and_else_named(server, agent, workspace):
    invoice(workspace, [("Tea", "3.00"), ("Bun", "4.00"), ("Jam", "5.00"), ("Total", "12.00")])
    server.script(lambda body: listing(body, but=("Bun", "Jam")), lambda body: listing(body, but=("Jam",)))
    found = agent.extract("a.md", ITEM, rows=True)
    assert [row.value["item"] for row in found] == ["Tea", "Bun"]
    assert "Jam" in found.rows[0].problem and "Total" not in found.rows[0].problem


def test_the_model_may_once_correct_words_that_are_absent_or_only_a_role(server, agent, workspace):
    (workspace / "a.txt").write_text('Acme Ltd (the "Landlord") lets to Bo Li (the "Tenant") for 900.\n乙方：青禾茶行')
    first = {"tenant": "the Tenant", "landlord": "Acme Ltd", "shop": "乙方", "rent": "10800"}
    server.script(
        json.dumps(first), json.dumps({"tenant": "Bo Li", "landlord": "Bo Li", "shop": "青禾茶行", "rent": "950"})
    )
    [found] = agent.extract("a.txt", {"type": "object", "properties": {name: {"type": "string"} for name in first}})
    assert found.value == {"tenant": "Bo Li", "landlord": "Acme Ltd", "shop": "青禾茶行"}
    assert "950" in found.cells["rent"].note and len(server.requests) == 2


@pytest.mark.parametrize(
    ("name", "lines", "said", "meant"),
    [
        ("a.csv", "Item,Qty,Sum\nBolt,2,15.00\nNut,1,300", [("Bolt", "15.00"), ("Nut", "300")], [15, 300]),
        ("a.csv", "Item;Sum\nShirt;40,00\nShirt;-40,00", [("Shirt", "-40,00"), ("Shirt", "40,00")], [40, -40]),
        ("a.csv", "Item,Sum\nHotel,90.00\nMeal,", [("Hotel", "90.00"), ("Meal", "90.00")], [90, None]),
        ("a.md", "| Item | VAT | Sum |\n| Nut | 20% | 20.00 |", [("Nut", "20.00")], [20]),
        ("a.txt", "Taxi 20.00\nTaxi 20.00", [("Taxi", "20.00")] * 2, [20, 20]),
        ("a.txt", "Lamp 10.00\nVAT 19% 1.90", [("Lamp", "10.00"), ("VAT", "1.90")], [10]),
        ("a.txt", "Taxi 20.00", [("Taxi", "20.00"), ("Taxi", "20")], [20]),
        ("a.txt", "tea 3.00, tea 3.00, cake 4.00", [("tea", "3.00"), ("tea", "3.00"), ("cake", "4.00")], [3, 3, 4]),
        (
            "a.txt",
            "Total 5W-30 oil 45.00\nTotal incl. VAT 54.00",
            [("Total 5W-30 oil", "45.00"), ("Total", "54.00")],
            [45],
        ),
        ("a.txt", "纸 5.00\n价税合计（大写）伍元整 ¥5.65", [("纸", "5.00"), ("价税合计", "5.65")], [5]),
    ],
)
def test_each_item_has_its_own_lines_figure(server, agent, workspace, name, lines, said, meant):
    (workspace / name).write_text(f"Invoice A-7\n{lines}")
    server.script(then=json.dumps({"items": [{"no": "A-7", "item": item, "sum": total} for item, total in said]}))
    assert [row.cells["sum"].value for row in agent.extract(name, ITEM, rows=True)] == meant


def test_a_model_that_overlooks_an_amendment_is_shown_it(server, agent, workspace):
    (workspace / "a.txt").write_text(
        "1. 年费1.2万元。\n2. 有效期至2026年6月30日。\n经协商，有效期延长至2026年12月31日。"
    )
    server.script(json.dumps({"ends": "2026年6月30日", "fee": "1.2万元"}), json.dumps({"ends": "2026年12月31日"}))
    fields = {"ends": {"type": "string", "format": "date"}, "fee": {"type": "number"}}
    [found] = agent.extract("a.txt", {"type": "object", "properties": fields})
    assert found.value == {"ends": "2026-12-31", "fee": 12_000}
    assert server.requests[1]["messages"][-1]["content"].startswith('ends: a later clause says "经协商')


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize(("answer", "value"), [("no", False), ("yes", None), ("it does not say", None)])
def test_a_small_models_flag_stands_only_if_its_sentence_bears_it_out(server, agent, workspace, answer, value):
    (workspace / "a.txt").write_text("It ends in May. Pay on time.")
    server.script(json.dumps({"renews": {"quote": "It ends in May", "value": False}}), json.dumps({"answer": answer}))
    [found] = agent.extract("a.txt", {"type": "object", "properties": {"renews": {"type": "boolean"}}})
    cell = found.cells["renews"]
    assert (cell.value, bool(cell.note)) == (value, answer == "yes")


@pytest.mark.parametrize(("second", "value"), [("30 June 2026", "2026-06-30"), ("1 May 2025", None), (None, None)])
def test_a_date_that_was_overlooked_is_taken_only_from_the_sentence_pointed_out(
    server, agent, workspace, second, value
):
    (workspace / "a.txt").write_text("Signed on 1 May 2025.\nThe lease expires on 30 June 2026.")
    server.script(json.dumps({"ends": None}), json.dumps({"ends": second}))
    ends = {"type": "string", "format": "date", "description": "When it expires"}
    assert agent.extract("a.txt", {"type": "object", "properties": {"ends": ends}}).rows[0].value.get("ends") == value
