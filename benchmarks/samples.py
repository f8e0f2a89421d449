"""What the public benchmarks share: reading a sample, and keeping outputs so that a long run can resume."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def outputs(cases: dict[str, Any], solve: Callable[[Any], Any], kept_in: Path) -> dict[str, Any]:
    """Each case's output, solving only those that `kept_in` lacks."""
    done = {row["id"]: row["output"] for row in read_lines(kept_in)} if kept_in.exists() else {}
    for number, (name, case) in enumerate(cases.items(), 1):
        if name not in done:
            print(f"[{number}/{len(cases)}] {name}", file=sys.stderr, flush=True)
            done[name] = solve(case)
            with kept_in.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"id": name, "output": done[name]}, ensure_ascii=False) + "\n")
    return {name: done[name] for name in cases}
