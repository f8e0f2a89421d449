"""Import and group a large GBK file with `longrein tool sql_query`, beside DuckDB alone on the same rows in UTF-8."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CITIES = ("苏州", "杭州", "北京", "上海", "成都", "哈尔滨", "乌鲁木齐", "广州")
SQL = "SELECT 城市, count(*), sum(金额) FROM sales GROUP BY 1 ORDER BY 1"
DUCKDB_ALONE = f"""
import duckdb, sys
db = duckdb.connect(sys.argv[1])
db.execute("CREATE TABLE sales AS FROM 'clean.csv'")
print([row[:2] for row in db.execute("{SQL}").fetchall()])
db.close()
"""
LONGREIN = f"""
import atexit, resource, sys
from longrein.cli.main import main
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, file=sys.stderr))
sys.argv[1:] = ["tool", "sql_query", '{{"sql": "{SQL}"}}']
main()
"""


def write_files(folder: Path, rows: int) -> None:
    rng = random.Random(1)
    (folder / "workspace").mkdir()
    with (
        (folder / "clean.csv").open("w", encoding="utf-8") as clean,
        (folder / "workspace/sales.csv").open("w", encoding="gbk", newline="\r\n") as saved,
    ):
        for number in range(rows + 1):
            day, amount = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}", rng.randint(100, 999_999) / 100
            line = f"{number},{day},{rng.choice(CITIES)},商品{rng.randint(1, 500)},{rng.randint(1, 20)},{amount:.2f}\n"
            for file in (clean, saved):
                file.write(line if number else "订单号,日期,城市,商品,数量,金额\n")


def timed(folder: Path, code: str, name: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    began, env = time.perf_counter(), os.environ | {"LONGREIN_HOME": str(folder / name)}
    done = subprocess.run([sys.executable, "-c", code, name], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - began, done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeat", type=int, default=5)
    args = parser.parse_args()
    for rows in args.rows:
        with tempfile.TemporaryDirectory() as temporary:
            write_files(folder := Path(temporary), rows)
            alone, ours = [], []
            for attempt in range(args.repeat):  # in turn, and each from nothing
                alone.append(timed(folder, DUCKDB_ALONE, f"alone{attempt}.duckdb"))
                ours.append(timed(folder, LONGREIN, f"home{attempt}"))
            counts = [tuple(row[:2]) for row in json.loads(ours[0][1].stdout)["rows"]]
            assert str(counts) == alone[0][1].stdout.strip().splitlines()[-1]
            again, _ = timed(folder, LONGREIN, "home0")
        first, base = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, alone))
        print(
            f"{rows:,} rows: DuckDB {base:.2f} s, Longrein {first:.2f} s ({first / base:.1f} times), "
            f"again {again:.2f} s; Longrein's own peak {ours[0][1].stderr.split()[-1]} MB"
        )


if __name__ == "__main__":
    main()
