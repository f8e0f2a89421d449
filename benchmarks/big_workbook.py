"""Import and group a large workbook with `longrein tool sql_query`, beside calamine reading its rows and no more."""

import argparse
import json
import random
import statistics
import tempfile
from datetime import date
from pathlib import Path

import xlsxwriter
from big_csv import CITIES, LONGREIN, timed

CALAMINE_ALONE = """
from python_calamine import CalamineWorkbook
book = CalamineWorkbook.from_path("workspace/sales.xlsx")
print(len(book.get_sheet_by_index(0, load_merged_cells=False).to_python()))
"""


def write_workbook(path: Path, rows: int) -> None:
    """With a title and a total, so that it is no plain table."""
    rng, total = random.Random(1), 0.0
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:F1", "销售明细")
        sheet.write_row("A2", ["订单号", "日期", "城市", "商品", "数量", "金额"])
        for number in range(1, rows + 1):
            day, amount = date(2026, rng.randint(1, 12), rng.randint(1, 28)), rng.randint(100, 999_999) / 100
            goods = [rng.choice(CITIES), f"商品{rng.randint(1, 500)}", rng.randint(1, 20)]
            sheet.write_row(number + 1, 0, [number, day, *goods, amount])
            total += amount
        sheet.write_row(rows + 2, 0, ["合计", None, None, None, None, round(total, 2)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--repeat", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "workspace").mkdir()
        write_workbook(folder / "workspace/sales.xlsx", args.rows)
        alone, ours = [], []
        for attempt in range(args.repeat):  # in turn, and each from nothing
            alone.append(timed(folder, CALAMINE_ALONE, "alone"))
            ours.append(timed(folder, LONGREIN, f"home{attempt}"))
        assert sum(row[1] for row in json.loads(ours[0][1].stdout)["rows"]) == args.rows
        again, _ = timed(folder, LONGREIN, "home0")
    first, base = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, alone))
    print(f"calamine {base:.2f} s, Longrein {first:.2f} s ({first / base:.1f} times), again {again:.2f} s")


if __name__ == "__main__":
    main()
