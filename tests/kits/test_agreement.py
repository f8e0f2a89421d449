"""One question gives one figure from a CSV file, a workbook, SQLite and PostgreSQL."""

import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import psycopg
import pytest
from test_layouts import as_csv, as_workbook

from longrein import ToolError

NAMES = ["id", "shop", "sold", "seats", "price", "sold_at"]
WRITINGS = (
    "{:,.2f}".format,
    "¥{:.2f}".format,
    lambda amount: f"{amount:,.2f} €".translate(str.maketrans(",.", ".,")),
    lambda amount: f"({-amount:,.2f})" if amount < 0 else f"{amount:.2f}",
)
MARCH = "sold_at BETWEEN '2027-03-01' AND '2027-03-03'"


def sales(rng):
    return [
        {
            "id": number + 1,
            "shop": rng.choice(["Leeds", "York"]),
            "sold": rng.randint(1, 40) if number % 7 else None,
            "seats": rng.randint(41, 60),
            "price": Decimal(rng.randint(-5000, 300_000)) / 100 if number % 5 != 4 else None,
            "sold_at": datetime(2027, 2, 28) + timedelta(seconds=rng.randrange(1, 6 * 86400)),
        }
        for number in range(40)
    ]


def questions(rows):
    """Each with the answer that Python works out."""
    prices, sold = ([row[name] for row in rows if row[name] is not None] for name in ("price", "sold"))
    days = [row["sold_at"].strftime("%m-%d") for row in rows]
    dearest = next(row["id"] for row in rows if row["price"] == max(prices))
    return {
        "SELECT sum(sold) / sum(seats) FROM {}": sum(sold) / sum(row["seats"] for row in rows),
        "SELECT 100 * count(sold) / count(*) / 2 FROM {}": 50 * len(sold) / len(rows),
        "SELECT sum(price) FROM {}": sum(prices),
        "SELECT avg(s.price) FROM {} AS s": sum(prices) / len(prices),
        "SELECT sum(CAST(price AS DECIMAL(12, 2))) FROM {}": sum(prices),
        "SELECT max(price) FROM {}": max(prices),
        "SELECT count(*) FROM {} WHERE price > 900": sum(each > 900 for each in prices),
        "SELECT count(*) FROM {} WHERE price BETWEEN '200' AND '1000'": sum(200 <= each <= 1000 for each in prices),
        "SELECT id, price AS p FROM {} ORDER BY p DESC LIMIT 1": dearest,
        "SELECT id FROM {0} WHERE price = (SELECT max(price) FROM {0})": dearest,
        'WITH s AS (SELECT shop, price AS p FROM {}) SELECT sum(CASE WHEN shop = "York" THEN p ELSE 0 END) FROM s': sum(
            row["price"] or 0 for row in rows if row["shop"] == "York"
        ),
        "WITH s(a, b) AS (SELECT id, price FROM {}) SELECT sum(b) FROM s": sum(prices),
        "SELECT max(coalesce(price, '0')) FROM {}": max(prices),
        "SELECT max(price) AS m FROM {} GROUP BY shop ORDER BY m DESC LIMIT 1": max(prices),
        "SELECT mod(seats + 0.5, 1) FROM {} ORDER BY sold, sold DESC LIMIT 1": 0.5,
        "SELECT count(*) FROM (SELECT max(sold_at) AS m FROM {} GROUP BY id) AS s WHERE m <= '2027-03-02'": sum(
            day <= "03-02" for day in days
        ),
        "SELECT sold FROM {} ORDER BY 1 DESC LIMIT 1": max(sold),
        "SELECT sold FROM {} ORDER BY sold LIMIT 1": min(sold),
        f"SELECT count(*) FROM {{}} WHERE {MARCH}": sum("03-01" <= day <= "03-03" for day in days),
        f"SELECT count(*) FROM {{}} WHERE NOT {MARCH}": sum(not "03-01" <= day <= "03-03" for day in days),
        "SELECT count(*) FROM {} WHERE '2027-03-02' >= sold_at": sum(day <= "03-02" for day in days),
        "SELECT count(*) FROM {} WHERE sold_at <= '2027-03-02 23:59:59'": sum(day <= "03-02" for day in days),
        "SELECT count(*) FROM {} WHERE sold_at <= date('2027-03-02')": sum(day <= "03-02" for day in days),
        "SELECT count(DISTINCT CAST(sold_at AS DATE)) FROM {}": len(set(days)),
        "SELECT count(*) FROM {} WHERE sold_at > '2027-03-02'": sum(day > "03-02" for day in days),
        "SELECT count(*) FROM {} WHERE sold_at IN ('2027-03-02', '2027-02-28')": days.count("03-02")
        + days.count("02-28"),
    }


@pytest.fixture
def everywhere(database_url, monkeypatch):
    """Stores rows in the tables of these four names."""

    def store(names, kinds, rows):
        texts = [names, *(["" if cell is None else str(cell) for cell in row] for row in rows)]
        Path("in_csv.csv").write_text(as_csv(texts), "utf-8")
        Path("in_book.xlsx").write_bytes(as_workbook(texts, are_typed="code" not in names))
        columns, marks = ", ".join(map("{} {}".format, names, kinds)), ", ".join("?" * len(names))
        with closing(sqlite3.connect("shop.db")) as db, db:
            db.execute(f"CREATE TABLE in_sqlite ({columns})")
            db.executemany(f"INSERT INTO in_sqlite VALUES ({marks})", rows)
        with psycopg.connect(database_url) as db:
            db.execute(f"CREATE TABLE in_postgres ({columns})")
            db.cursor().executemany(f"INSERT INTO in_postgres VALUES ({marks.replace('?', '%s')})", rows)
        monkeypatch.setenv("LONGREIN_SQL_URL", database_url)
        return ["in_csv", "in_book", "in_sqlite", "in_postgres"]

    return store


@pytest.mark.parametrize("seed", range(len(WRITINGS)))
def test_one_set_of_questions_gives_the_same_figures_from_every_source(everywhere, use, seed):
    rng = random.Random(seed)
    rows, between = sales(rng), rng.choice(" T")
    written = [
        row
        | {"price": rng.choice(["", "N/A", None]) if row["price"] is None else WRITINGS[seed](row["price"])}
        | {"sold_at": row["sold_at"].isoformat(between)}
        for row in rows
    ]
    kinds = ["INTEGER", "TEXT", "INTEGER", "INTEGER", "TEXT", "TIMESTAMP"]
    for table in everywhere(NAMES, kinds, [list(row.values()) for row in written]):
        expected = questions(rows)
        found = {sql: float(use("sql_query", sql=sql.format(table))["rows"][0][0]) for sql in expected}
        assert found == pytest.approx({sql: float(figure) for sql, figure in expected.items()}), table


def test_what_has_no_one_figure_is_refused_everywhere_with_the_way_to_write_it(everywhere, use):
    rows = [["a", "1,200.50", "$5", "007"], ["b", "about 90", "€7", "010"], ["c", "99.50", "$9", "9"]]
    for table in everywhere(["who", "net_amount", "fee", "code"], ["TEXT"] * 4, rows):
        for sql, way in (
            ('SELECT sum("net amount") FROM {}', "net_amount"),
            ('SELECT count(*) FROM {} WHERE "whom" IS NOT NULL', "who"),
            ('SELECT count(*) FROM {} WHERE fee <> "net amount"', "net_amount"),
            ("SELECT sum(net_amount) FROM {}", "Leave out the rows"),
            ("SELECT sum(fee) FROM {}", "Leave out the rows|CAST"),
            ("SELECT sum(CAST(replace(fee, '$', '') AS REAL)) FROM {}", "Leave out the rows"),
        ):
            with pytest.raises(ToolError, match=way):
                use("sql_query", sql=sql.format(table))
        assert use("sql_query", sql=f"SELECT sum(net_amount) FROM {table} WHERE who <> 'b'")["rows"] == [[1300]]
        assert use("sql_query", sql=f"SELECT code FROM {table} ORDER BY code LIMIT 1")["rows"] == [["007"]]
        assert "compared as text" in str(use("sql_query", sql=f"SELECT max(net_amount) FROM {table}")["notes"])


def test_text_in_a_column_of_numbers_is_read_and_an_export_agrees(use):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE t (fee REAL); INSERT INTO t VALUES (0.5), ('1,200.50'), (''), (99)")
    assert use("sql_query", sql="SELECT sum(fee), max(fee), avg(fee) > 433 FROM t")["rows"] == [[1300, 1200.5, 1]]
    use("sql_export", sql="SELECT sum(fee) FROM t", path="out.csv")
    assert Path("out.csv").read_text("utf-8-sig").split() == ["SUM(fee)", "1300.0"]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT count(*) FROM {} WHERE day = '2027/1/4'", [[2]]),
        ("SELECT DISTINCT account FROM {} ORDER BY account LIMIT 9", None),
        ("SELECT length(max(account)) > 0 FROM {}", [[True]]),
        ("SELECT rate FROM {} WHERE rate > '10%'", [["12%"]]),
        ("SELECT account FROM {0} ORDER BY rate LIMIT 1 OFFSET (SELECT count(*) / 2 FROM {0})", [["1001"]]),
    ],
)
def test_a_query_that_was_right_stays_right(everywhere, use, sql, rows):
    stored = [["2027/1/4", "99", "5%"], ["2027/1/9", "1001", "7%"], ["2027/1/4", "99", "12%"]]
    for table in everywhere(["day", "account", "rate"], ["TEXT"] * 3, stored)[2:]:
        found = use("sql_query", sql=sql.format(table))["rows"]
        assert found == rows if rows else sorted(found) == [["1001"], ["99"]]


def test_amounts_that_two_branches_write_differently_are_not_added_as_one(use):
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE a AS SELECT 10 AS fee; CREATE TABLE b AS SELECT '1.200,50' AS fee")
    with pytest.raises(ToolError, match="CAST"):
        use("sql_query", sql="SELECT sum(fee) FROM (SELECT * FROM a UNION ALL SELECT * FROM b)")
