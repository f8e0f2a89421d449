"""Score the first calls of Longrein, or of a bare loop, on a sample of the Berkeley Function Calling Leaderboard."""

import argparse
import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

import bare
from samples import outputs, read_lines

from longrein import Agent, Limits, Middleware, ModelError, tool

CATEGORIES = ("simple_python", "live_simple", "multiple", "parallel", "parallel_multiple", "irrelevance")
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}

Call = tuple[str, dict[str, Any]]


def as_json_schema(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {
        key: JSON_TYPES.get(value, value) if key == "type" and isinstance(value, str) else as_json_schema(value)
        for key, value in node.items()
    }


def tools_of(case: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {**function, "name": function["name"].replace(".", "_"), "parameters": as_json_schema(function["parameters"])}
        for function in case["function"]
    ]


def bare_calls(url: str, case: dict[str, Any]) -> list[Call]:
    message = bare.complete(url, case["question"][0], tools_of(case))
    functions = [call["function"] for call in message.get("tool_calls") or []]
    try:
        return [(function["name"], json.loads(function["arguments"])) for function in functions]
    except ValueError:
        return []


def longrein_calls(url: str, case: dict[str, Any]) -> list[Call]:
    """The first step's calls, as the tools would get them. The functions are only descriptions, so it ends there."""
    os.environ["LLM_BASE_URL"] = url
    tools = [
        tool(lambda **_: None, name=each["name"], description=each["description"], schema=each["parameters"])
        for each in tools_of(case)
    ]
    said = {
        role: "\n".join(m["content"] for m in case["question"][0] if m["role"] == role) for role in ("system", "user")
    }
    limits = Limits(max_output_tokens=bare.MAX_OUTPUT_TOKENS)
    options = {"instructions": said["system"], "limits": limits, "middleware": [OneStepOfCalls()]}
    result = Agent(tools=tools, temperature=0, **options).run(said["user"])
    return [(call.name, call.arguments) for call in result.tool_calls]


class OneStepOfCalls(Middleware):
    def on_model(self, request: Any, run: Any, proceed: Any) -> Any:
        if any(message.role == "tool" for message in request.messages):
            raise ModelError("Only the first calls are scored.")
        return proceed(request)


def matches(value: Any, accepted: Any) -> bool:
    if isinstance(accepted, dict):
        return isinstance(value, dict) and arguments_match(value, accepted)
    if isinstance(accepted, list):
        return isinstance(value, list) and len(value) == len(accepted) and all(map(matches, value, accepted))
    if isinstance(accepted, str):
        return isinstance(value, str) and normalised(value) == normalised(accepted)
    widened = type(value) is int and type(accepted) is float
    return (type(value) is type(accepted) or widened) and value == accepted


def normalised(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def arguments_match(given: dict[str, Any], accepted: dict[str, Any]) -> bool:
    choices = {name: values if isinstance(values, list) else [values] for name, values in accepted.items()}
    return given.keys() <= choices.keys() and all(
        any(matches(given[name], value) for value in values) if name in given else "" in values
        for name, values in choices.items()
    )


def passes(calls: list[Call], truth: list[dict[str, Any]], case: dict[str, Any]) -> bool:
    """The leaderboard's AST check: as many calls as expected, each matching one, in any order."""
    required = {each["name"]: set(each["parameters"].get("required", ())) for each in tools_of(case)}
    unused = list(calls)
    for expected in truth:
        [(dotted, accepted)] = expected.items()
        name = dotted.replace(".", "_")
        fits = [c for c in unused if c[0] == name and required[name] <= c[1].keys() and arguments_match(c[1], accepted)]
        if not fits:
            return False
        unused.remove(fits[0])
    return not unused


HARNESSES = {"bare": bare_calls, "longrein": longrein_calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of BFCL_v4_*.json and possible_answer/")
    parser.add_argument("--harness", choices=HARNESSES, required=True)
    parser.add_argument("--url", default="http://127.0.0.1:9931/v1")
    parser.add_argument("--each", type=int, default=10, help="take the first N of each category")
    parser.add_argument("--out", type=Path, required=True, help="outputs, as JSON Lines; a rerun resumes from it")
    args = parser.parse_args()

    total = count = 0
    for category in CATEGORIES:
        name = f"BFCL_v4_{category}.json"
        cases = {case["id"]: case for case in read_lines(args.data / name)[: args.each]}
        answers = [] if category == "irrelevance" else read_lines(args.data / "possible_answer" / name)
        truths = {row["id"]: row["ground_truth"] for row in answers}
        made = outputs(cases, partial(HARNESSES[args.harness], args.url), args.out)
        failed = [key for key, case in cases.items() if not passes(made[key], truths.get(key, []), case)]
        print(f"{category}: {len(cases) - len(failed)}/{len(cases)}  failed: {' '.join(failed)}", flush=True)
        total, count = total + len(cases) - len(failed), count + len(cases)
    print(f"total: {total}/{count}")


if __name__ == "__main__":
    main()
