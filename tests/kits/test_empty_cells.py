"""An empty cell stays empty, and a pivot table's labels are still repeated."""

import csv
import os
import random
from pathlib import Path

import pytest
from test_layouts import as_csv, as_workbook, rows_of

KINDS = {
    "invoice": lambda rng, n: f"INV-{n:04}",
    "id": lambda rng, n: str(n + 1),
    "customer": lambda rng, n: rng.choice(["Acme Inc.", "Bo", "International Paper and Board", "华东贸易", "Cy & Co"]),
    "姓名": lambda rng, n: f"{rng.choice('赵钱孙李')}{'甲乙丙丁'[n % 4]}{n}号",
    "paid_on": lambda rng, n: f"2027-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    "amount": lambda rng, n: f"{rng.randint(1, 9999)}.{rng.randint(10, 99)}",
    "数量": lambda rng, n: str(rng.randint(1, 9)),
    "fee": lambda rng, n: "100",
    "year": lambda rng, n: str(rng.randint(2019, 2026)),
    "unit": lambda rng, n: rng.choice(["kg", "pcs", "件"]),
    "remark": lambda rng, n: rng.choice(["Call back.", "已催款，下周再问。", "Note: by post", "late", "Source: web"]),
}
PIVOT = "region,city,shop,sales/North,Leeds,a,10/,,b,20/,York,c,5/South,Bath,d,7/,,e,9/,,f,1"


def plain_table(rng):
    names = rng.sample(list(KINDS), rng.randint(2, 6))
    shares = [rng.choice([0, 0.1, 0.4, 0.8, 1]) for _ in names]
    rows = [
        ["" if rng.random() < share else KINDS[name](rng, n) for name, share in zip(names, shares, strict=True)]
        for n in range(rng.choice([2, 3, 5, 9, 30, 220]))
    ]
    return [names, *filter(any, rows)]


def could_hold_a_total(rows):
    """Whether some row has no label, or fewer than the rest, and figures that add up as those of a total do."""
    figures = [at for at, name in enumerate(rows[0]) if name in ("amount", "数量", "fee")]
    for at in figures:
        amounts = [float(row[at] or 0) for row in rows[1:]]
        if sum(map(bool, amounts)) > 2 and sum(amounts) in (2 * amounts[0], 2 * amounts[-1]):
            return True
    return False


@pytest.mark.parametrize("seed", range(int(os.environ.get("PLAIN_TABLES", 6))))
def test_a_plain_table_with_any_pattern_of_empty_cells_exports_as_it_came_in(use, seed):
    rng = random.Random(seed)
    for number in range(5):
        while could_hold_a_total(rows := plain_table(rng)):
            pass
        is_csv = rng.random() < 0.7
        content = as_csv(rows).encode() if is_csv else as_workbook(rows, are_typed=False)
        Path(f"t{number}.{'csv' if is_csv else 'xlsx'}").write_bytes(content)
        use("sql_export", sql=f"SELECT * FROM t{number}", path=f"out{number}.csv")
        with open(f"out{number}.csv", encoding="utf-8-sig", newline="") as file:
            assert list(csv.reader(file)) == rows


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT region, sum(sales) FROM t GROUP BY 1 ORDER BY 1", [["North", 35], ["South", 17]]),
        ("SELECT region, count(region) FROM t GROUP BY 1 ORDER BY 1", [["North", 3], ["South", 3]]),
        ("SELECT sum(sales) FROM t WHERE city = 'Bath'", [[17]]),
        ("SELECT count(*) FROM t WHERE region IS NULL", [[4]]),
        ("SELECT count(*) - count(city) FROM t", [[3]]),
        ("SELECT count(*) FROM t WHERE coalesce(trim(city), '') = ''", [[3]]),
        ("WITH s(a, b) AS (SELECT region, sales FROM t) SELECT count(*) FROM s WHERE a IS NULL", [[4]]),
        ("SELECT count(*) FROM (SELECT coalesce(region, 'All') FROM t GROUP BY ROLLUP (region))", [[3]]),
        ("SELECT count(*) FROM (SELECT region AS r FROM t) WHERE r IS NULL", [[4]]),
    ],
)
def test_labels_are_repeated_but_for_a_question_about_empty_cells(use, sql, rows):
    Path("t.csv").write_text(as_csv(rows_of(PIVOT)))
    result = use("sql_query", sql=sql)
    assert result["rows"] == rows
    assert "label above" in result["notes"][0]


@pytest.mark.parametrize(
    ("text", "sql", "exported"),
    [
        (PIVOT, "SELECT * FROM t", PIVOT),
        (
            PIVOT,
            "WITH s AS (SELECT DISTINCT * FROM t) FROM s WHERE sales >= (SELECT min(sales) FROM t) ORDER BY shop",
            PIVOT,
        ),
        (PIVOT, "SELECT region, sum(sales) AS s FROM t GROUP BY 1 ORDER BY 1", "region,s/North,35/South,17"),
        (PIVOT, "SELECT shop FROM t WHERE region = 'South'", "shop/d/e/f"),
        ("who,fee/a,5/b,TBD/c,-/d,", "FROM t", "who,fee/a,5/b,TBD/c,-/d,"),
        ("who,fee/a,5/b,TBD/c,7", "SELECT who, 2 * fee AS twice FROM t", "who,twice/a,10/b,/c,14"),
    ],
)
def test_an_export_has_the_files_own_values_and_the_figures_of_a_query(use, text, sql, exported):
    Path("t.csv").write_text(as_csv(rows_of(text)))
    use("sql_export", sql=sql, path="out.csv")
    assert Path("out.csv").read_text("utf-8-sig").split() == exported.split("/")


@pytest.mark.parametrize(
    "text",
    [
        "invoice,paid_on,who/a,2027-01-04,x/b,,y/c,2027-01-09,z/d,,x",
        "coupon,order/SAVE,a/,b/SAVE,c/,d/,e",
        "paid_on,who/2027-01-09,a/,b/2027-01-02,c/,d/2027-01-20,e/,f",
        "discount,item/5,a/,b/7,c/,d",
    ],
)
def test_an_optional_column_is_never_filled(read, text):
    _, rows, _ = read(as_csv(rows_of(text)))
    assert [[cell is None for cell in row] for row in rows] == [[not cell for cell in row] for row in rows_of(text)[1:]]


def test_a_column_named_rowid_does_not_decide_which_label_is_above(read):
    _, rows, _ = read("region,shop,rowid\nNorth,a,z\n,b,y\n,c,x\nSouth,d,w\n,e,v\n")
    assert [row[0] for row in rows] == ["North"] * 3 + ["South"] * 2


def test_one_wrong_total_does_not_make_data_of_the_subtotals_that_add_up(read):
    groups = "a,11\nb,32\nTotal north,43\nc,25\nd,61\nTotal south,86\ne,17\nf,40\nTotal west,57\n"
    _, rows, _ = read(f"shop,sales\n{groups}g,5\nh,9\nTotal east,20\n")
    assert [row[0] for row in rows] == [*"abcdefgh", "Total east"]
