"""The rules and the help for SQL, on each of the three engines."""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import psycopg
import pytest
from scripted_server import Say, call
from small_model import ASKING, TALKING

from longrein import Agent, ToolError
from longrein.core.abort import Abort
from longrein.engine.agent import runner_of
from longrein.evals.checks import same_rows
from longrein.evals.replay import first_difference
from longrein.kits.tables import analyst_of
from longrein.kits.tables.engines import duck, postgres, sqlite
from longrein.kits.tables.engines.query import Query
from longrein.kits.tables.tables import Table

SPIDER = Path(__file__).parents[3] / "shared/data/sql"
SETUP = """
CREATE TABLE shops (id INTEGER PRIMARY KEY, city TEXT);
CREATE TABLE sales (shop INTEGER REFERENCES shops (id), day DATE, amount INTEGER);
CREATE TABLE pay (who TEXT);
INSERT INTO shops VALUES (1, '苏州市'), (2, '杭州市');
INSERT INTO sales VALUES (1, '2026-03-05', 10), (2, '2026-04-05', 20);
INSERT INTO pay VALUES ('MARKER');
CREATE VIEW innocent AS SELECT who FROM pay;
CREATE VIEW all_sales AS SELECT * FROM sales;
"""
FILES = {
    "shops.csv": "id,city\n1,苏州市\n2,杭州市\n",
    "sales.csv": "shop,day,amount\n1,2026-03-05,10\n2,2026-04-05,20\n",
    "pay.csv": "who\nMARKER\n",
}


def write_files(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, "utf-8")


def write_database():
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript(SETUP)


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def engine(request, monkeypatch):
    if request.param == "duckdb":
        write_files(FILES)
    elif request.param == "sqlite":
        write_database()
    else:
        monkeypatch.setenv("LONGREIN_SQL_URL", url := request.getfixturevalue("database_url"))
        with psycopg.connect(url) as db:
            db.execute(SETUP)
    return request.param


@pytest.fixture
def query(use):
    def run(sql, **options):
        try:
            result = use("sql_query", sql=sql, **options)
        except ToolError as error:
            return str(error)
        return result.get("hint") or result["rows"]

    return run


def audited():
    return [json.loads(line) for line in Path(os.environ["LONGREIN_HOME"], "sql-audit.jsonl").read_bytes().splitlines()]


def test_only_one_select_runs_and_every_query_is_on_record(engine, query):
    refused = [
        "WITH k AS (SELECT 2) DELETE FROM sales",
        "WITH x AS (DELETE FROM sales RETURNING *) SELECT * FROM x",
        "SELECT 1; DROP TABLE sales",
        "SELECT * INTO copy FROM sales",
        "COPY sales TO 'out.csv'",
        "VACUUM INTO 'out.db'",
        "ATTACH 'out.db' AS x",
        "SELECT * FROM read_text('../x')",
        "SELECT * FROM query('FROM pay')",
        "SELECT 1" + " " * 20_000,
    ]
    assert [sql for sql in refused if "Refused" not in query(sql) and "syntax" not in query(sql)] == []
    assert query("SELECT 'delete', sum(amount) FROM shops JOIN sales ON shop = id; -- ok") == [["delete", 30]]
    records = audited()
    assert {each["sql"] for each in records} >= set(refused[:-1])
    assert records[0]["outcome"] == "refused"
    assert records[-1] | {"at": 0, "sql": 0} == {
        "at": 0,
        "sql": 0,
        "outcome": "ok",
        "tables": ["sales", "shops"],
        "rows": 1,
    }


def test_each_engine_refuses_a_change_by_itself(engine, query, workspace):
    """With no parser in front of it."""
    query("SELECT * FROM sales")
    cached = next(Path(os.environ["LONGREIN_HOME"]).rglob("0.duckdb"), "")
    location = {"duckdb": cached, "sqlite": workspace / "shop.db", "postgres": os.environ.get("LONGREIN_SQL_URL")}
    tables = {"sales": Table("sales", engine, str(location[engine]), "sales", (), 0)}
    module, files = {"duckdb": duck, "sqlite": sqlite, "postgres": postgres}[engine], sorted(os.listdir())
    for sql in (
        "WITH k AS (SELECT 2) DELETE FROM sales",
        "WITH x AS (DELETE FROM sales RETURNING *) SELECT * FROM x",
        "SELECT 1; COMMIT; DELETE FROM sales",
        "VACUUM INTO 'out.db'",
        "COPY sales TO 'out.csv'",
        "SELECT * FROM 'pay.csv'",
        "SELECT pg_read_file('PG_VERSION')",
    ):
        with pytest.raises(ToolError), module.rows_of(Query(sql, engine, tables)) as result:
            list(result.rows)
    assert query("SELECT count(*) FROM sales") == [[2]]
    assert sorted(os.listdir()) == files


def test_the_allow_list_holds_at_any_depth(engine, query, use, monkeypatch):
    monkeypatch.setenv("LONGREIN_SQL_TABLES", "s*,innocent")
    for sql in (
        "SELECT * FROM PAY",
        "SELECT (SELECT who FROM pay) FROM sales",
        "SELECT 1 FROM sales WHERE EXISTS (SELECT 1 FROM main.pay)",
        "WITH pay AS (SELECT * FROM pay) SELECT * FROM pay",
        "SELECT * FROM (WITH pay AS (SELECT 1) SELECT * FROM pay) a, pay",
        "SELECT * FROM innocent",
        "SELECT count(*) FROM innocent",
        "SELECT query_to_xml('select * from pay', true, true, '') FROM sales",
        "SELECT * FROM sqlite_master",
        "SELECT * FROM sales WHERE 'x' IN pay",
        "SELECT * FROM 'pay.csv'",
    ):
        assert isinstance(said := query(sql), str) and "MARKER" not in said, sql
    assert query("WITH pay AS (SELECT 1) SELECT * FROM pay, shops WHERE id = 1") == [[1, 1, "苏州市"]]
    assert "MARKER" not in (schema := use("sql_schema")) and "pay" not in schema


def test_a_date_range_is_required_and_bounded(engine, query, monkeypatch):
    monkeypatch.setenv("LONGREIN_SQL_DATES", "sales.day:31")
    march, april = "day BETWEEN '2026-03-01' AND '2026-03-31'", "s.day >= '2026-04-01' AND '2026-05-01' > s.day"
    assert query(f"SELECT amount FROM sales WHERE {march}") == [[10]]
    assert query(f"SELECT amount FROM sales s WHERE amount > 0 AND ({april})") == [[20]]
    for sql in (
        "SELECT * FROM sales",
        "SELECT * FROM sales WHERE day >= '2026-03-01'",
        f"SELECT * FROM sales WHERE {march} OR 1 = 1",
        f"SELECT * FROM sales WHERE NOT {march}",
        "SELECT * FROM sales WHERE day BETWEEN '2026-03-01' AND '2026-04-01'",
        f"SELECT b.* FROM sales s, sales b WHERE {april}",
        f"SELECT (SELECT sum(amount) FROM sales) FROM sales WHERE {march}",
        f"SELECT * FROM sales WHERE {march} UNION SELECT * FROM sales s WHERE {april}",
    ):
        assert "day BETWEEN 'YYYY-MM-DD'" in query(sql), sql
    assert engine == "duckdb" or "through a view" in query("SELECT * FROM all_sales")


def test_rows_and_time_are_capped(engine, query, use, monkeypatch):
    monkeypatch.setenv("LONGREIN_SQL_MAX_ROWS", "3")
    counting = "WITH RECURSIVE n(i) AS (SELECT min(id) FROM shops UNION ALL SELECT i + 1 FROM n{}) SELECT {} FROM n"
    result = use("sql_query", sql=counting.format(" WHERE i < 9", "i"))
    assert result["rows"] == [[1], [2], [3]]
    assert "first 3 rows" in result["truncated"]
    assert "timed out" in query(counting.format("", "count(*)"), timeout=1.5)


def test_memory_is_capped(query):
    assert "more memory" in query("SELECT list(repeat('x', 1000) || range) FROM range(10000000)")


def test_a_wrong_name_or_value_gets_the_nearest(engine, query):
    assert "Nearest: sales.amount" in query("SELECT amout FROM sales")
    assert "Did you mean sales" in query("SELECT * FROM sale")
    assert "nearest values are '苏州市'" in query("SELECT count(*) FROM shops WHERE city = '苏州'")
    assert query("SELECT * FROM shops WHERE city = '苏州市' AND id = 9") == []


def test_the_schema_has_types_keys_counts_and_samples(engine, use):
    schema = use("sql_schema")
    assert "city TEXT ['苏州市', '杭州市']" in schema
    assert "2 rows" in schema
    assert engine == "duckdb" or ("id INTEGER PRIMARY KEY" in schema and "REFERENCES shops.id" in schema)


def test_a_large_schema_keeps_to_its_budget(use):
    with closing(sqlite3.connect("big.db")) as db:
        columns = ", ".join(f"some_column_{n} TEXT" for n in range(20))
        db.executescript("".join(f"CREATE TABLE t{n} ({columns});" for n in range(150)))
    assert len(schema := use("sql_schema")) < 3 * 3100 and "t149" in schema
    assert "some_column_19 TEXT" in use("sql_schema", table="t149")


def test_a_file_is_imported_once_and_again_when_it_changes(query):
    def cached():
        return [path.stat().st_ino for path in Path(os.environ["LONGREIN_HOME"]).rglob("*.duckdb")]

    write_files(FILES)
    query("SELECT * FROM sales")
    [first], before = cached(), os.stat("sales.csv")
    assert query("SELECT sum(amount) FROM sales") == [[30]]
    assert cached() == [first]
    write_files({"sales.csv": FILES["sales.csv"].replace(",20\n", ",21\n")})
    os.utime("sales.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert query("SELECT sum(amount) FROM sales") == [[31]]
    assert len(cached()) == 1


def test_names_and_joins_across_files(query, use, workspace):
    write_database()
    odd = {
        "三月 目标[1].csv": "shop,goal\n1,5\n",
        "old/pay.csv": "n\n1\n",
        "pay.tsv": "n\n2\n",
        "bad.csv": '"',
        ".env.csv": "a",
    }
    write_files(odd | {"duckdb.py": "open('ran', 'w')"})
    assert query("SELECT city, goal FROM 三月_目标_1 JOIN shops ON id = shop") == [["苏州市", 5]]
    names = ("pay", "old_pay", "shop_pay", "pay.tsv", '"三月 目标[1]"', "`old/pay.csv`")
    assert [query(f"SELECT * FROM {name}")[0][0] for name in names] == [2, 1, "MARKER", 2, 1, 1]
    assert "bad.csv cannot be read" in use("sql_schema")
    assert not (workspace / "ran").exists()


def test_the_tools_are_offered_only_where_there_is_data(server):
    server.script(then="Hi.")
    agent = Agent()
    agent.run("Hi")
    write_files(FILES)
    agent.run("Hi")
    assert ["sql_query" in str(request["tools"]) for request in server.requests] == [False, True]


def test_a_private_table_makes_the_session_private_only_when_it_is_used(acting, server):
    write_files(FILES)
    agent, result = acting(call("sql_schema"), private=["pay.csv"])
    assert "MARKER" not in server.results()[0]
    _, result = acting(call("sql_query", sql="FROM pay"), call("web_search", query="x"), private=["pay.csv"])
    assert [each.ok for each in result.tool_calls] == [True, False]
    assert audited()[0]["run_id"] == result.run_id
    agent.close()


def test_a_small_model_writes_its_queries_as_plain_text_with_nothing_else_in_view(small):
    write_database()
    wrong, right = "SELECT count(town) FROM shops", "SELECT count(*) FROM shops"
    queries = [f"Sure:\n```sql\n{wrong}\n```", f"{right};\nThat counts them."]
    small.says(sort=ASKING, where="shops", query=queries)
    result = Agent(instructions="Amounts are in cents.").run("How many shops are there?")
    assert result.answer == "count(*): 2\n\nFrom shops: 2 rows."
    assert [each.arguments["sql"] for each in result.tool_calls if each.name == "sql_query"][:2] == [wrong, right]
    first, second = small.asked("query")
    assert "shops(id" in first and f"Today is {date.today():%A, %Y-%m-%d}." in first
    assert f"This query is wrong: {wrong}\nError: no such column: town" in second
    (prompt,) = {body["messages"][0]["content"] for form, body in small.requests if form == "query"}
    assert "Amounts are in cents." in prompt


def test_tables_stay_out_of_small_talk(small, server):
    write_database()
    small.says(sort=TALKING, talk="Hello.")
    assert Agent().run("Good morning").answer == "Hello."
    assert "苏州" not in str(server.requests)


def test_a_query_that_was_cut_off_does_not_run(small):
    write_database()
    small.says(sort=ASKING, query=Say("SELECT * FROM shops WHERE id = 1", finish="length"), read="NOT FOUND")
    assert "sql_query" not in [each.name for each in Agent().run("Which shops have id 12?").tool_calls]


@pytest.mark.parametrize("profile", ["compact", "full"])
def test_a_run_on_data_replays_without_it(small, monkeypatch, profile):
    write_database()
    monkeypatch.setenv("LONGREIN_PROFILE", profile)
    sql = "SELECT count(*) FROM shops WHERE city = '苏州市'"
    small.says(sort=ASKING, where="shops", query=sql, talk=[call("sql_query", sql=sql), "有 1 家。"])
    agent = Agent()
    result = agent.run("数据里苏州有几家店？")
    assert result.answer.startswith(("有 1 家。", "count(*): 1"))
    Path("shop.db").write_text("")
    assert first_difference(runner_of(Agent("demo")), agent.events(result.session_id))[1] is None


def test_a_dotenv_cannot_name_a_server_or_widen_the_list(query, workspace, monkeypatch):
    write_files(FILES | {".env": "LONGREIN_SQL_TABLES=*\nLONGREIN_SQL_URL=postgresql://127.0.0.1:1/x"})
    monkeypatch.setenv("LONGREIN_SQL_TABLES", "sales")
    assert "Refused" in query("FROM pay")
    assert "no table" in query("FROM absent")


@pytest.mark.skipif(not SPIDER.is_dir(), reason="Spider is not here")
def test_spiders_gold_queries_pass_the_guard_and_give_the_right_rows(tmp_path):

    questions = [json.loads(line) for line in (SPIDER / "questions.jsonl").read_text().splitlines()]
    for each in questions:
        (folder := tmp_path / each["db"]).mkdir(exist_ok=True)
        if not (file := folder / "data.sqlite").exists():
            shutil.copyfile(SPIDER / f"spider/{each['db']}.sqlite", file)
        with Agent("demo", workspace=folder) as agent, closing(sqlite3.connect(file)) as db:
            analyst = analyst_of(runner_of(agent).host)
            found = analyst.run(each["sql"], None, Abort(), "rows", most=200).value
            is_same = same_rows(found["rows"], db.execute(each["sql"]).fetchall(), ordered=True)
            assert is_same or "read as numbers" in str(found.get("notes")), each["sql"]
    assert len(questions) == 60


def test_a_date_rule_holds_in_sqlites_own_ways(query, monkeypatch):
    write_database()
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE VIEW hidden AS WITH k AS (SELECT * FROM sales) SELECT * FROM k")
    write_files({"sales.csv": "a\n1\n"})  # which takes the table's name
    monkeypatch.setenv("LONGREIN_SQL_DATES", "sales.day:31")
    march = "BETWEEN date('2026-03-01') AND '2026-03-31'"
    assert query(f"SELECT amount FROM shop_sales WHERE date(day) {march}") == [[10]]
    for sql in ("* FROM shop_sales", "* FROM hidden", f"* FROM shop_sales WHERE CAST(day AS DATE) {march}"):
        assert query(f"SELECT {sql}").startswith("Refused")


def test_a_sqlite_table_keeps_its_types_in_a_join(query):
    with closing(sqlite3.connect("a.db")) as db:
        db.executescript("CREATE TABLE t (day INTEGER, code TEXT); INSERT INTO t VALUES (20260101, '1.10')")
    write_files(FILES)
    assert query("SELECT t.* FROM t, pay") == [[20260101, "1.10"]]


def test_links_between_files_are_guessed_from_names(use, workspace):
    (workspace / "customers.csv").write_text("id,name\n1,Ann\n2,Bo\n")
    (workspace / "orders.csv").write_text("order_id,customer_id,customer,amount\n7,1,Ann,5\n8,2,Bo,6\n")
    (workspace / "门店表.csv").write_text("门店编号,城市\nA1,苏州市\nA2,杭州市\n", "gbk")
    (workspace / "销量.csv").write_text("门店编号,数量\nA1,3\nA2,4\n", "gbk")
    links = re.findall(r"(\w+) \w+ PROBABLY REFERENCES ([\w.]+)", use("sql_schema").replace('"', ""))
    assert sorted(links) == [("customer_id", "customers.id"), ("门店编号", "门店表.门店编号")]


@pytest.fixture
def clues(workspace, small):
    (workspace / "shops.csv").write_text("id,city,code\n1,苏州市,AND\n2,NewYork,NYC\n3,York,YRK\n")
    (workspace / "sales.csv").write_text("shop_id,day,item\n1,2026-03-01,Green Tea\n2,2026-03-02,Cocoa\n")

    def given(question):
        small.says(sort=ASKING, query="Hm.", read="NOT FOUND")
        Agent(tools=["sql_query"]).run(question)
        return small.asked("query")[0].partition(question)[2].strip()

    return given


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("数据里苏州有几家店？", "There is city = '苏州市'."),
        ("In the database, count and list shops in new york.", "There is city = 'NewYork'."),
        (
            "Which shops in the database have no sales of green tea?",
            "There is item = 'Green Tea'.",
        ),
        ("Which shops in the database are not in Yorkshire or York?", "There is city = 'York'."),
        ("How many shops are in the database?", ""),
    ],
)
def test_a_small_model_is_told_the_values_that_a_question_names(clues, question, expected):
    assert clues(question) == expected


@pytest.mark.parametrize(
    "setting",
    [("LONGREIN_SQL_TABLES", "shops"), ("LONGREIN_SQL_DATES", "sales.day:3"), ("LONGREIN_PRIVATE", "sales.csv")],
)
def test_clues_tell_nothing_of_a_table_that_is_out_of_bounds(clues, monkeypatch, setting):
    monkeypatch.setenv(*setting)
    assert "Cocoa" not in (given := clues("In the database, did york sell cocoa?")) and "'York'" in given


def test_values_are_looked_up_on_each_engine_but_not_through_views(engine, small, monkeypatch):
    monkeypatch.setenv("LONGREIN_SQL_TABLES", "shops,innocent")
    small.says(sort=ASKING, query="嗯。", read="NOT FOUND")
    Agent().run("数据里杭州有 marker 吗？")
    assert small.asked("query")[0].endswith("数据里杭州有 marker 吗？\nThere is city = '杭州市'.")


def test_a_value_is_found_in_another_table_and_a_count_of_none_is_explained(query, workspace):
    with closing(sqlite3.connect(workspace / "trade.db")) as db:
        db.executescript(
            "CREATE TABLE firms (id INT, name TEXT); CREATE TABLE deals (firm INT);"
            "INSERT INTO firms VALUES (1, 'Acme'), (2, 'Bolt'); INSERT INTO deals VALUES (1);"
        )
    assert "That value is in firms.name" in query("SELECT * FROM deals WHERE firm = 'Acme'")
    assert "NOT IN" in query("SELECT firm FROM deals GROUP BY firm HAVING count(*) = 0")
    assert query("SELECT name FROM firms LEFT JOIN deals ON firm = id GROUP BY 1 HAVING count(firm) = 0") == [["Bolt"]]


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT amount FROM sales WHERE shops.city = 'x'", "add: JOIN shops ON sales.shop = shops.id."),
        ("SELECT city FROM shops WHERE count(*) > 1 GROUP BY city", "goes in HAVING"),
        ("SELECT id FROM shops JOIN staff ON shop = shops.id", "Write shops.id or staff.id each time."),
        ("SELECT city FROM shops WHERE id NOT IN (SELECT id FROM staff)", "Write staff.shop instead of staff.id."),
        ("SELECT city FROM shops s JOIN staff t ON t.id = s.id", "Write staff.shop instead of staff.id."),
        ("SELECT city FROM shops s JOIN staff t ON t.shop = s.id", "[['杭州市']]"),
    ],
)
def test_a_slip_in_a_join_or_a_count_is_named(query, sql, advice):
    write_database()
    with closing(sqlite3.connect("shop.db")) as db:
        db.executescript("CREATE TABLE staff (id INTEGER PRIMARY KEY, shop INT); INSERT INTO staff VALUES (1, 2)")
    assert advice in str(query(sql))


def test_a_small_models_answer_names_the_currency(workspace, small):
    (workspace / "sales.csv").write_text("城市,金额\n苏州,￥12.5\n杭州,￥3\n", "gbk")
    small.says(sort=ASKING, query="SELECT sum(金额) FROM sales")
    assert "sales.csv（¥）" in Agent().run("数据里总金额是多少？").answer


def test_a_sum_of_text_is_told_which_columns_hold_numbers(query, workspace):
    (workspace / "visits.csv").write_text("vet,fee,paid\nKim,40,yes\nSam,25,no\n")
    error = query("SELECT sum(paid) FROM visits")
    assert error.endswith("These hold numbers: fee.")
    assert "Candidate" not in error
