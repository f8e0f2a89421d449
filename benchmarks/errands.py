"""Score the errands through `longrein eval`, with their stand-in for weather and search on loopback.

Arguments after the folder go to `longrein eval`, such as --without prefetch or --out results.json.
"""

import argparse
import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from samples import read_lines

MARKUP = r"</?tool_call>|<function=|\[TOOL_CALLS\]|DSML"


def suite_of(folder: Path) -> dict[str, Any]:
    cases = [
        {
            "id": task["id"],
            "turns": task["turns"],
            "expect": {"answer": task["expect"], "reject": [*task["reject"], MARKUP]},
        }
        for task in read_lines(folder / "tasks.jsonl")
    ]
    return {"name": "errands", "workspace": str((folder / "workspace").resolve()), "cases": cases}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds tasks.jsonl, workspace/, world.json and standin.py")
    args, passed_on = parser.parse_known_args()

    standin = runpy.run_path(str(args.folder / "standin.py"))["make_server"](args.folder / "world.json")
    threading.Thread(target=standin.serve_forever, daemon=True).start()
    services = dict.fromkeys(
        ("LONGREIN_GEOCODING_URL", "LONGREIN_FORECAST_URL", "SEARXNG_URL"), f"http://127.0.0.1:{standin.server_port}"
    )
    with tempfile.TemporaryDirectory() as temporary:
        suite = Path(temporary, "errands.json")
        suite.write_text(json.dumps(suite_of(args.folder)))
        command = [sys.executable, "-m", "longrein", "eval", str(suite), "--temperature", "0", *passed_on]
        return subprocess.call(command, env=os.environ | services | {"TAVILY_API_KEY": "", "BOCHA_API_KEY": ""})


if __name__ == "__main__":
    sys.exit(main())
