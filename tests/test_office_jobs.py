"""Eight whole jobs: a strong model's replies, run against the real tools. Each must leave a right file."""

import json
import re
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import docx
import office_files
import openpyxl
import pytest
import yaml
from clerk import parts_of
from scripted_server import calls

from longrein import Agent

REPLIES = yaml.safe_load((Path(__file__).parent / "fixtures/office-replies.yaml").read_text("utf-8"))


def read_contract(text):
    fee = re.search("年服务费为(.+?)。", text)
    found = {"乙方": re.search("乙方：(.+)", text)[1], "到期日": re.search("至(.+?)止", text)[1]}
    return json.dumps(found | {"年费": fee and {"quote": fee[0], "value": fee[1]}})


def rows_of(name, sheet=0):
    return list(openpyxl.load_workbook(name, data_only=True).worksheets[sheet].values)


def check_reconciliation(results):
    amounts = [float(amount) for _, _, amount in office_files.payments()]
    *rows, total = rows_of("11月对账差异.xlsx")[1:]
    assert [row[-1] for row in rows] == [-90, -amounts[11], -35, -amounts[40]]
    assert f"58 matched; difference {total[-1]:.2f}" in results
    assert "2026110025" in results  # and not 2.026110e+09


def check_contracts(results):
    found = {(party, ends.date(), fee) for _, party, ends, fee, *_ in rows_of("合同清单.xlsx")[1:]}
    assert found == set(office_files.terms())


def check_markup(results):
    with zipfile.ZipFile("Supply agreement (their draft).docx") as package:
        body, comments = (package.read(f"word/{part}.xml").decode() for part in ("document", "comments"))
    accepted, rejected = (re.sub(f"<w:{gone} .*?</w:{gone}>|<[^>]+>", "", body) for gone in ("del", "ins"))
    assert all(
        each in accepted for each in ("forty-five (45)", "at 1%", "to 100%", "one year", "deliver within fifteen")
    )
    assert all(each in rejected for each in ("invoice within fifteen (15)", "at 4%", "to 10%", "three years"))
    assert re.findall(r"Policy (P\d)", comments) == ["P1", "P2", "P3", "P4"]


def check_report(results):
    sales = Counter()
    for _, day, region, amount, status in office_files.orders():
        sales.update(dict.fromkeys([(region, day.month), ("Total", day.month)], amount * (status == "Paid")))
    rows = [
        [cell.text for cell in row.cells] for row in docx.Document("Sales report November 2026.docx").tables[0].rows
    ]
    assert [row[:3] for row in rows[1:]] == [
        [region, *(f"£{sales[region, month]:,}" for month in (10, 11))]
        for region in ("North", "South", "West", "Total")
    ]
    assert str(sales["Total", 11]) in results
    assert "spells a value in several ways" in results
    with zipfile.ZipFile("Sales report November 2026.docx") as package:
        assert {"charts", "media"} <= {name.split("/")[1] for name in package.namelist() if name.count("/") == 2}


def check_letters(results):
    texts = [
        " ".join(each.text for each in docx.Document(file).paragraphs) for file in sorted(Path("letters").iterdir())
    ]
    owed = [(f"{n:02}", f"£{150.5 * n:,.2f}") for n in range(1, 11) if n % 4]
    assert [re.search(r"Flat (\d+) owes (\S+)\. ", text).groups() for text in texts] == owed
    assert texts[2].startswith("Dear O'Tenant & Co,")


def check_downloads(results):
    assert {str(each) for each in Path().rglob("*") if each.is_file()} == {
        *("图片/IMG_2041.JPG", "图片/scan 01.jpg", "图片/微信图片_20261130.png", "表格/budget FINAL v2.xlsx"),
        *("安装包/setup (1).exe", "压缩包/报销.zip", "文档/租赁合同(1).docx", "文档/租赁合同(3).docx"),
        *("文档/报销材料/差旅说明.txt", "文档/报销材料/住宿发票清单.txt"),
    }
    assert not Path("新建文件夹").exists()


def check_branches(results):
    sums = [sum(price * (10 * branch + n) for n, price in enumerate((25.5, 189, 18), 1)) for branch in range(4)]
    assert [row[1] for row in rows_of("汇总.xlsx")[1:]] == [*sums, sum(sums)]
    assert [row[1] for row in rows_of("汇总.xlsx", 1)] == ["编码", *["0012", "0340", "0077"] * 4]
    with zipfile.ZipFile("汇总.xlsx") as package:
        assert "xl/charts/chart1.xml" in package.namelist()


def check_repository(results):
    assert "1 failed, 300 passed" in results
    assert "301 passed" in results
    assert (
        subprocess.check_output(["git", "status", "--short", "--ignored"], text=True)
        == " M shop/prices.py\n!! .venv/\n"
    )


@pytest.mark.parametrize("job", office_files.JOBS, ids=lambda job: job.__name__)
def test_a_job_ends_with_a_right_file_and_at_most_one_approval(job, server, workspace, sandbox, office):
    replies = iter(REPLIES[job.__name__])

    def model(body):
        if contract := not body.get("tools") and parts_of(body)[0]:
            return read_contract(contract)
        reply = next(replies)
        return reply if isinstance(reply, str) else calls(*(pair for each in reply for pair in each.items()))

    server.script(then=model)
    with Agent() as agent:
        result = agent.run(job(workspace))
        result = agent.decide(result.approvals[0].id, "approve") if result.approvals else result
    assert (result.status, result.unsupported) == ("ok", ())
    assert all(each.ok for each in result.tool_calls)
    globals()[f"check_{job.__name__}"]("\n".join(server.results()))
