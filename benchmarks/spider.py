"""Execution accuracy on a sample of Spider: through `longrein eval`, or of one request with the plain schema.

Arguments that are not listed go to `longrein eval`.
"""

import argparse
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import bare
from samples import outputs, read_lines

from longrein.evals.checks import same_rows

Question = dict[str, Any]


def rows_of(database: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.set_progress_handler(iter([0] * 10_000 + [1]).__next__, 10_000)
        return db.execute(sql).fetchall()


def expected(question: Question) -> dict[str, Any]:
    return {"rows": rows_of(question["file"], question["sql"]), "ordered": "order by" in question["sql"].lower()}


def asked_once(url: str, question: Question) -> str:
    schema = ";\n".join(sql for (sql,) in rows_of(question["file"], "SELECT sql FROM sqlite_master WHERE sql NOT NULL"))
    messages = [
        {"role": "system", "content": f"{schema}\n\nAnswer the question with one SQLite query, and nothing else."},
        {"role": "user", "content": question["question"]},
    ]
    return bare.complete(url, messages, []).get("content") or ""


def is_right(reply: str, question: Question) -> bool:
    found = re.search(r"```(?:sql\w*)?(.*?)```", reply, re.DOTALL) or re.search(r"(?is)\b((?:select|with)\b.*)", reply)
    try:
        rows = rows_of(question["file"], found[1].partition(";")[0]) if found else []
    except sqlite3.Error:
        return False
    return same_rows(rows, *expected(question).values())


def through_longrein(url: str, questions: dict[str, Question], out: Path, passed_on: list[str]) -> list[bool]:
    """One suite for each database, which is alone in its workspace."""
    [database] = {question["file"] for question in questions.values()}
    results = out.with_name(f"{out.stem}-{database.stem}.json")
    cases = [
        {"id": key, "turns": [each["question"]], "expect": expected(each) | {"status": "any"}}
        for key, each in questions.items()
    ]
    folder = Path(tempfile.gettempdir(), f"longrein-spider-{database.stem}")  # the same each time, so that it resumes
    (folder / "workspace").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(database, folder / "workspace" / database.name)
    (folder / "suite.json").write_text(json.dumps({"name": database.stem, "workspace": "workspace", "cases": cases}))
    if not (results.exists() and json.loads(results.read_text("utf-8"))["finished"]):
        command = ["longrein", "eval", str(folder / "suite.json"), "--temperature", "0", "--out", str(results)]
        subprocess.call([sys.executable, "-m", *command, *passed_on], env=os.environ | {"LLM_BASE_URL": url})
    return [trial["passed"] for trial in json.loads(results.read_text("utf-8"))["trials"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds questions.jsonl and spider/")
    parser.add_argument("--harness", choices=("once", "longrein"), required=True)
    parser.add_argument("--url", default="http://127.0.0.1:9931/v1")
    parser.add_argument("--out", type=Path, required=True, help="where outputs are kept; a rerun resumes from them")
    parser.add_argument("--each", type=int, default=10, help="take the first N of each database")
    args, passed_on = parser.parse_known_args()

    by_database: dict[str, dict[str, Question]] = {}
    for number, row in enumerate(read_lines(args.data / "questions.jsonl"), 1):
        file = args.data / "spider" / f"{row['db']}.sqlite"
        if len(taken := by_database.setdefault(row["db"], {})) < args.each:
            taken[str(number)] = row | {"file": file}
    verdicts: list[bool] = []
    for name, questions in by_database.items():
        if args.harness == "longrein":
            found = through_longrein(args.url, questions, args.out, passed_on)
        else:
            replies = outputs(questions, lambda question: asked_once(args.url, question), args.out)
            found = [is_right(replies[key], question) for key, question in questions.items()]
        print(f"{name}: {sum(found)}/{len(found)}", flush=True)
        verdicts += found
    print(f"total: {sum(verdicts)}/{len(verdicts)}")


if __name__ == "__main__":
    main()
