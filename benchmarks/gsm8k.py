"""Score Longrein, or a bare loop, on a sample of GSM8K. An answer passes if its last number is the expected one."""

import argparse
import os
import re
from functools import partial
from pathlib import Path

import bare
from samples import outputs, read_lines

from longrein import Agent, Limits
from longrein.guards.receipts.arithmetic import evaluate

CALCULATE = {
    "name": "calculate",
    "description": "Evaluate an arithmetic expression.",
    "parameters": {"type": "object", "properties": {"expression": {"type": "string"}}, "required": ["expression"]},
}


def bare_with_calculator(url: str, question: str) -> str:
    return bare.answer(url, question, [CALCULATE], lambda _name, **arguments: evaluate(**arguments))


def bare_without_tools(url: str, question: str) -> str:
    return bare.complete(url, [{"role": "user", "content": question}], []).get("content") or ""


def longrein_with_calculator(url: str, question: str) -> str:
    os.environ["LLM_BASE_URL"] = url
    limits = Limits(max_steps=bare.MAX_STEPS, max_output_tokens=bare.MAX_OUTPUT_TOKENS)
    return Agent(tools=["calculate"], temperature=0, limits=limits).run(question).answer


def last_number(text: str) -> float | None:
    numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d)(,|\{,\}|,\\!)(?=\d{3})", "", text))
    return float(numbers[-1]) if numbers else None


HARNESSES = {"bare": bare_with_calculator, "no-tools": bare_without_tools, "longrein": longrein_with_calculator}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="GSM8K's test.jsonl")
    parser.add_argument("--harness", choices=HARNESSES, required=True)
    parser.add_argument("--url", default="http://127.0.0.1:9931/v1")
    parser.add_argument("--count", type=int, default=25, help="take the first N")
    parser.add_argument("--out", type=Path, required=True, help="outputs, as JSON Lines; a rerun resumes from it")
    args = parser.parse_args()

    rows = {str(number): row for number, row in enumerate(read_lines(args.data)[: args.count], 1)}
    questions = {key: row["question"] for key, row in rows.items()}
    answers = outputs(questions, partial(HARNESSES[args.harness], args.url), args.out)
    failed = [key for key, row in rows.items() if last_number(answers[key]) != last_number(row["answer"])]
    print(f"total: {len(rows) - len(failed)}/{len(rows)}  failed: {' '.join(failed)}")


if __name__ == "__main__":
    main()
