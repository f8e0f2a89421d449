"""A PDF file is one flow, wherever its pages end and whatever stands in their margins."""

import os
import random
import textwrap

import pytest
from pdf_files import at, grid, line, stack, texts, write

from longrein.formats.passages import passages_of
from longrein.formats.pdf import reading

HEADER = ("Depot", "Item", "Count", "Cost")
DEPOTS = [
    depot for depot, count in (("Hull", 9), ("York", 2), ("Leeds", 31), ("Bath", 5), ("Ely", 14)) for _ in range(count)
]
ROWS = [
    (depot, f"part {chr(97 + n % 26)}{n}", str(1 + n % 3), f"{100 + 7 * (n % 4)}.50") for n, depot in enumerate(DEPOTS)
]
ENGLISH = [
    f"Whoever borrows van number {n} brings it back clean, with a full tank and all of its papers." for n in range(40)
]
CHINESE = [
    f"借用{'东南西北中'[n % 5]}区{n // 5}号货车的人员，应当在归还以前把车辆清洗干净、加满燃油。" for n in range(40)
]
NUMBERS = ["", "{}", "- {} -", "Page {} of 99", "第 {} 页 共 99 页", "{} / 99"]
RUNNING = ["Fenwick Haulage", "青溪运输有限公司", "Internal use only", "Stores report"]


class Printer:
    """Lays lines and rows out on pages of a random size, with random heads and feet."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.size = chance.choice([(595, 842), (612, 792), (842, 595), (420, 595), (500, chance.randint(380, 900))])
        self.heads, self.foot = chance.sample(RUNNING[:2], chance.randint(0, 2)), chance.choice(["", *RUNNING[2:]])
        self.number, self.is_number_on_top, self.first = (
            chance.choice(NUMBERS),
            chance.random() < 0.3,
            chance.choice([1, 1, 37]),
        )
        self.pages = []
        self.turn()

    def turn(self):
        (width, height), count = self.size, len(self.pages)
        page = stack(50, height - 36, *self.heads) + (at(50, 44, self.foot) if self.foot else "")
        x = [width / 2, width - 130][count % 2 and self.first > 1]
        page += at(x, height - 22 if self.is_number_on_top else 26, self.number.format(self.first + count), 9)
        self.pages.append(page)
        self.y = height - 95

    def add(self, content, height):
        self.pages[-1] += content
        self.y -= height

    def prose(self, sentences):
        is_english, room = sentences[0].isascii(), self.size[0] - 100
        text = (" " if is_english else "").join(sentences)
        count = int(room / (4.6 if is_english else 10))
        for each in (
            textwrap.wrap(text, count) if is_english else [text[n : n + count] for n in range(0, len(text), count)]
        ):
            if self.y < 85:
                self.turn()
            self.add(at(50, self.y, each), 14)

    def table(self):
        is_ruled, repeats_header, is_merged = (self.chance.random() < 0.5 for _ in range(3))
        notice, title = self.chance.choice(["", "(continued)", "续表"]), self.chance.choice(["", "Parts issued"])
        if self.y < 200:
            self.turn()
        self.y -= 30
        self.add(at(50, self.y + 4, title, 14) if title else "", 22)
        self.row(HEADER, is_ruled)
        for number, cells in enumerate(ROWS):
            if is_first := self.y < 85:
                self.add(line(50, self.y + 13, 370, self.y + 13) * is_ruled, 0)
                self.turn()
                self.add(at(50, self.y + 4, title, 14) if title else "", 20)
                self.add(at(50, self.y + 4, notice) if notice else "", 16)
                if repeats_header:
                    self.row(HEADER, is_ruled)
            goes_on = is_ruled and is_merged and number and DEPOTS[number - 1] == cells[0]
            self.row(("" if goes_on else cells[0], *cells[1:]), is_ruled, is_open=goes_on and not is_first)
        self.add(line(50, self.y + 13, 370, self.y + 13) * is_ruled, 0)

    def row(self, cells, is_ruled, is_open=False):
        edges, top = [50, 130, 230, 300, 370], self.y + 13
        rules = line(edges[bool(is_open)], top, 370, top) + "".join(line(x, top, x, top - 18) for x in edges)
        self.add(grid([x + 5 for x in edges[:-1]], self.y, "|".join(cells)) + rules * is_ruled, 18)


@pytest.fixture
def read(tmp_path):
    return lambda *pages, **options: reading.read(write(tmp_path, *pages, **options))


@pytest.mark.parametrize("seed", range(int(os.environ.get("LAYOUTS", 60))))
def test_one_text_and_one_table_read_back_the_same_from_any_pages(read, seed):
    printer = Printer(seed)
    printer.prose(sentences := printer.chance.choice([ENGLISH, CHINESE]))
    printer.table()
    document = read(*printer.pages, size=printer.size)
    assert [block.cells for block in document.blocks if block.cells] == [HEADER, *ROWS]
    prose = [block for block in document.blocks if not (block.cells or block.place)]
    body = [block.text for block in prose if block.text not in (*RUNNING, "Parts issued", " ".join(printer.heads))]
    assert "".join("".join(body).split()) == "".join("".join(sentences).split())
    assert all(any(sentence in text for text in body) for sentence in sentences)
    assert [block.page for block in document.blocks if block.cells][-1] == len(printer.pages)


def test_a_sentence_over_a_pages_end_is_cited_with_both_pages_and_the_rest_with_its_own(read):
    first = at(72, 90, "For each day by which the goods are late, the seller shall pay to the buyer")
    document = read(first, at(72, 760, "three parts in a thousand. There are two copies."))
    assert [(each.where, each.text[-11:]) for each in passages_of(document)] == [
        ("pages 1-2", "a thousand."),
        ("page 2", "two copies."),
    ]


def test_a_row_that_a_pages_end_cuts_is_whole_again(read):
    xs = [72, 150, 300]
    first = grid(xs, 140, "Date|Details|Out", "1 May|Bus|2.00", "2 May|Card payment to|3.00")
    second = grid(xs, 740, "Date|Details|Out", "|the bakery|", "3 May|Tea|1.00")
    assert texts(read(first, second))[2:] == ["| 2 May | Card payment to the bakery | 3.00 |", "| 3 May | Tea | 1.00 |"]


def test_a_running_foot_is_given_once_and_after_the_table(read):
    pages = [grid([72, 200], 700, "Item|Cost", f"{each}|3") + at(72, 40, "Prices exclude tax") for each in "ABC"]
    assert texts(read(*pages)) == ["| Item | Cost |", "| A | 3 |", "| B | 3 |", "| C | 3 |", "Prices exclude tax"]


def test_what_only_looks_like_a_page_number_or_a_running_line_stays(read):
    pages = [at(72, 800, f"Invoice No. {1001 + n}") + grid([72, 200], 60, "Item|Cost", "Fee|10.00") for n in range(3)]
    found = texts(read(*pages))
    assert found[::3] == ["Invoice No. 1001", "Invoice No. 1002", "Invoice No. 1003"]
    assert found.count("| Fee | 10.00 |") == 3


def test_a_total_that_the_rows_do_not_reach_is_told(use, workspace):
    first = grid([72, 200], 700, "Item|Cost", "Tea|30.00", "Jam|40.00") + at(290, 30, "1")
    write(workspace, first, grid([72, 200], 760, "Oil|50.00", "合计|999.00") + at(290, 30, "2"))
    result = use("sql_query", sql="SELECT sum(Cost) FROM made")
    assert result["rows"] == [[120]]
    assert "is not the sum of the rows" in " ".join(result["notes"])


def test_an_invoices_goods_are_a_table_although_only_the_boxes_around_them_have_rules(read):
    frame = (
        "".join(line(50, y, 550, y) for y in (760, 720, 640, 620)) + line(50, 760, 50, 620) + line(550, 760, 550, 620)
    )
    frame += line(110, 760, 110, 720) + line(200, 640, 200, 620)
    buyer = at(60, 736, "购买方") + stack(120, 744, "名称：青溪运输", "识别号：9146")
    goods = grid([60, 250, 400], 700, "项目|数量|金额", "柴油|3|21.00", "机油|1|9.00")
    assert texts(read(frame + buyer + goods + grid([60, 220], 626, "价税合计|叁拾圆整"))) == [
        "| 购买方 | 名称：青溪运输 识别号：9146 |",
        "| 项目 | 数量 | 金额 |",
        "| 柴油 | 3 | 21.00 |",
        "| 机油 | 1 | 9.00 |",
        "| 价税合计 | 叁拾圆整 |",
    ]
