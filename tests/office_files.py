"""Invented workspaces for eight office jobs, as untidy as real ones. Each maker gives the request."""

import csv
import io
import os
import random
import subprocess
import sys
import zipfile
from datetime import date, timedelta
from decimal import Decimal

import docx
import openpyxl
from openpyxl.chart import BarChart, Reference

CITIES = ["苏州", "宁波", "合肥", "佛山", "长沙", "青岛", "厦门", "昆明"]
TRADES = ["恒通物流", "瑞丰纸业", "明远科技", "金桥餐饮", "嘉禾包装"]


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)
    return book


def word_file(path, *paragraphs):
    """A paragraph may be a tuple of runs, as editing leaves them."""
    document = docx.Document()
    for text in paragraphs:
        paragraph = document.add_paragraph()
        for number, run in enumerate([text] if isinstance(text, str) else text):
            paragraph.add_run(run).bold = number % 2 == 1
    path.parent.mkdir(parents=True, exist_ok=True)
    document.save(path)


def as_csv(rows, encoding):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue().encode(encoding)


def payments():
    rng = random.Random(1)
    for number in range(60):
        amount = Decimal(rng.randrange(20_000, 9_000_000)) / 100 * rng.choice([1, -1])
        yield date(2026, 11, 1 + number * 27 // 60), f"{rng.choice(CITIES)}{rng.choice(TRADES)}", amount


def reconciliation(root):
    """The bank lacks entry 11, and has a fee of its own. The ledger has entry 40 twice, and 25 with digits swapped."""
    bank, ledger = [], []
    for number, (day, party, amount) in enumerate(payments()):
        paid, got = (f"{abs(amount):,.2f}" if side else "" for side in (amount < 0, amount > 0))
        if number != 11:
            bank.append(
                [f"{day + timedelta(number % 3):%Y%m%d}", f"{party}有限公司", paid, got, f"\t{2026110000 + number}"]
            )
        booked = float(amount + 90 * (number == 25))
        entry = [
            day if number % 7 else f"{day:%Y.%m.%d}",
            f"记-{number + 1:03}",
            party,
            max(booked, 0) or None,
            max(-booked, 0) or None,
        ]
        ledger += [entry] * (1 + (number == 40))
    bank.append(["20261130", "手续费", "35.00", "", "\t2026119999"])
    heading = [
        ["账户交易明细"],
        ["账号：", "\t6222000011112222", "币种：人民币"],
        [],
        ["交易日期", "对方户名", "支出", "收入", "流水号"],
    ]
    write(root / "银行流水_202611.csv", as_csv([*heading, *bank, [], ["共 60 笔"]], "gbk"))
    total = ["本月合计", None, None, "=SUM(D4:D64)", "=SUM(E4:E64)"]
    rows = [
        ["银行存款日记账"],
        ["2026年11月", None, None, None, "单位：元"],
        ["日期", "凭证号", "摘要", "借方", "贷方"],
        *ledger,
        total,
    ]
    workbook(root / "日记账.xlsx", {"11月": rows})
    return "把11月的银行流水和日记账对一下，对不上的列成一张表给我。"


def terms():
    rng = random.Random(2)
    for number in range(40):
        ends = date(2027, 1, 15) + timedelta(rng.randrange(600))
        yield (
            f"{CITIES[number % 8]}{TRADES[number // 8]}有限公司",
            ends,
            None if number == 17 else rng.randrange(8, 90) * 5000,
        )


def contracts(root):
    for number, (party, ends, fee) in enumerate(terms()):
        until = [f"{ends.year}年{ends.month}月{ends.day}日", f"{ends:%Y-%m-%d}", f"{ends:%Y/%m/%d}"][number % 3]
        price = fee and [f"人民币{fee:,}元", f"{fee / 10000:g}万元"][number % 2]
        lines = [
            "服务合同",
            "甲方：远山贸易有限公司",
            f"乙方：{party}",
            f"第一条 本合同自2026年1月15日起生效，至{until}止。",
        ]
        lines += [
            f"第二条 年服务费为{price}。" if fee else "第二条 服务费按实际发生结算。",
            "第三条 违约金为人民币10,000元。",
        ]
        name = root / "合同" / ("补签" if number % 10 == 9 else "") / f"HT-{number + 1:02}"
        if number % 4 == 3:
            write(name.with_suffix(".txt"), "\r\n".join(lines).encode("gbk"))
        else:
            word_file(name.with_suffix(".docx"), *lines)
    write(root / "合同/~$HT-01.docx", b"\x05owner" + bytes(156))
    return "把合同文件夹里每份合同的乙方、到期日和年费整理成一张 Excel 表。"


def markup(root):
    word_file(
        root / "Supply agreement (their draft).docx",
        "SUPPLY AGREEMENT",
        (
            "1. Payment. The Customer shall pay each invoice within ",
            "fifteen (15)",
            " days. Late sums bear interest at 4% a month.",
        ),
        "2. Delivery. The Supplier shall deliver within fifteen (15) days of an order.",
        ("3. Liability. The Supplier’s ", "total liability", " is limited to 10% of the fees paid."),
        "4. Renewal. This Agreement renews automatically for three years unless ended on 30 days’ notice.",
        "5. Law. This Agreement is governed by the law of England and Wales.",
    )
    rules = [
        "Pay no sooner than 45 days.",
        "Interest: 1% a month at most.",
        "A supplier's cap is at least 100% of fees.",
    ]
    rules += ["No automatic renewal of over one year.", "English law."]
    write(
        root / "policy/purchasing.txt", "\r\n".join(f"P{n}. {rule}" for n, rule in enumerate(rules, 1)).encode("utf-16")
    )
    return "Mark up their draft against our purchasing policy, with tracked changes and a comment on each."


def orders():
    rng = random.Random(3)
    for number in range(400):
        day, status = date(2026, 10, 1) + timedelta(number * 61 // 400), rng.choice(["Paid"] * 9 + ["Cancelled"])
        yield (
            number + 1000,
            day,
            rng.choice(["North", "South", "West"]),
            Decimal(rng.randrange(900, 250_000)) / 100,
            status,
        )


def report(root):
    rows = [
        [n, f"{day:%d/%m/%Y}", region.lower() + " " if n % 23 == 0 else region, f"£{amount:,}", status]
        for n, day, region, amount, status in orders()
    ]
    write(root / "exports/orders (3).csv", as_csv([["Order", "Date", "Region", "Amount", "Status"], *rows], "cp1252"))
    write(root / "notes.txt", "Cancelled orders never count as sales.\n")
    return "Write November's sales report in Word, with charts, compared with October."


def letters(root):
    rows = [["Arrears at 31 December"], [], ["Name", "Flat", "Owed", "Due"]]
    rows += [
        [f"Tenant {letter}", f"{n:02}", 150.5 * n * (n % 4 != 0), date(2027, 1, 20 + n)]
        for n, letter in enumerate("ABCDEFGHIJ", 1)
    ]
    rows[5][0], rows[7][0] = "O'Tenant & Co", "Tenant A"
    book = workbook(root / "arrears.xlsx", {"December": [*rows, ["Total", None, "=SUM(C4:C13)"]]})
    for row in range(4, 14):
        book.active.cell(row, 3).number_format = "£#,##0.00"
    book.save(root / "arrears.xlsx")
    word_file(root / "reminder.docx", ("Dear {{", "Name", "}},"), "Flat {{Flat}} owes {{Owed}}. Please pay by {{Due}}.")
    return "Make a reminder letter for each tenant who owes us something."


def downloads(root):
    word_file(root / "租赁合同(1).docx", "租赁合同")
    write(root / "租赁合同(2).docx", (root / "租赁合同(1).docx").read_bytes())
    word_file(root / "租赁合同(3).docx", "租赁合同", "补充：押金两个月。")
    workbook(root / "budget FINAL v2.xlsx", {"Sheet1": [["Item", "Cost"], ["Rent", 900]]})
    for name in (
        "IMG_2041.JPG",
        "微信图片_20261130.png",
        "setup (1).exe",
        "report.pdf.crdownload",
        "新建文件夹/scan 01.jpg",
    ):
        write(root / name, name.encode() * 40)

    class FromWindows(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):  # noqa: N802
            return self.filename.encode("gbk"), self.flag_bits

    with zipfile.ZipFile(root / "报销.zip", "w") as archive:
        for name in ("报销材料/差旅说明.txt", "报销材料/住宿发票清单.txt"):
            (entry := FromWindows(name)).create_system = 0
            archive.writestr(entry, "3280")
    return "帮我把这个下载文件夹整理一下：按类型归类，压缩包解开，完全重复的和没下载完的删掉。"


def branches(root):
    goods = [("0012", "打印纸", 25.5), ("0340", "墨盒", 189), ("0077", "订书机", 18)]
    for number, city in enumerate(CITIES[:4]):
        rows = [
            [code, name, 10 * number + n, price * (10 * number + n)] for n, (code, name, price) in enumerate(goods, 1)
        ]
        rows = [["编码", "品名", "数量", "金额"], *rows, ["合计", None, None, sum(row[3] for row in rows)]]
        if number == 1:
            rows = [[f"{city}分公司12月销售"], [], *([b, a, d, c] for a, b, c, d in rows)]
        if number == 2:
            rows = [["商品编码", "品名", "数量", "金额（万元）"], *([*row[:3], row[3] / 10000] for row in rows[1:])]
        workbook(
            root / "分公司" / f"{city}.xlsx",
            {"说明": [["请于5日前报送"]], "12月": rows} if number == 3 else {"Sheet1": rows},
        )
    book = workbook(
        root / "汇总.xlsx",
        {"总览": [["分公司", "12月金额"], *([city, None] for city in CITIES[:4]), ["合计", "=SUM(B2:B5)"]]},
    )
    (chart := BarChart()).add_data(Reference(book.active, 2, 1, 2, 5), titles_from_data=True)
    book.active.add_chart(chart, "D2")
    book.save(root / "汇总.xlsx")
    return "把各分公司的表合并到汇总.xlsx里，新加一页明细，再把总览页的金额填上。"


def repository(root):
    write(
        root / "shop/prices.py",
        "def total(prices, discount=0):\n    return round(sum(prices) * (1 - discount / 100))\n",
    )
    write(root / "shop/__init__.py", "")
    tests = "".join(f"def test_whole_{n}():\n    assert total([{n}]) == {n}\n\n\n" for n in range(300))
    tests += "def test_cents():\n    assert total([19.99, 5], 10) == 22.49\n"
    write(root / "tests/test_prices.py", f"import house_rules\nfrom shop.prices import total\n\n\n{tests}")
    write(root / ".github/workflows/ci.yml", "jobs:\n  test:\n    steps:\n      - run: python -m pytest -v tests\n")
    write(root / ".gitignore", ".venv\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    packages = next((root / ".venv").glob("lib/*/site-packages"))
    write(packages / "house_rules.py", "")  # which no other Python has
    write(packages / "tools.pth", os.path.dirname(os.path.dirname(openpyxl.__file__)))
    for words in ("init -q", "add -A", "-c user.name=a -c user.email=a@example.com commit -qm Round-totals"):
        subprocess.run(["git", *words.split()], cwd=root, check=True)
    return "CI is failing. Fix it."


JOBS = [reconciliation, contracts, markup, report, letters, downloads, branches, repository]
