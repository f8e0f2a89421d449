"""Kill a real `longrein` process at random moments, resume it, and check that nothing was lost or done twice.

Each run makes payments: a tool that appends a line to a ledger, a shell command that does, and edits of a file.
An event counts as lost if the process had printed it and the store lacks it afterwards.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from longrein import Agent

PAYMENTS = 24
TOOLS = """import time
def pay(number: int):
    with open("ledger", "a") as file:
        file.write(f"{number}\\n")
    time.sleep(0.01)
"""


def payment(number: int) -> tuple[str, dict[str, Any]]:
    return [
        ("pay", {"number": number}),
        ("shell_run", {"command": f"echo {number} >> ledger"}),
        ("files_edit", {"path": "ledger", "old": "start\n", "new": f"start\n{number}\n"}),
    ][number % 3]


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        name, arguments = payment(made := sum(message["role"] == "tool" for message in messages))
        call = {"id": f"call{made}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        message = {"tool_calls": [call]} if made < PAYMENTS else {"content": "Done."}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def one_run(folder: Path, url: str, kills_left: int, rng: random.Random) -> Counter[str]:
    (folder / "workspace").mkdir()
    (folder / "workspace/ledger").write_text("start\n")
    (folder / "tools.py").write_text(TOOLS.replace("ledger", "workspace/ledger"))
    env = os.environ | {"LLM_BASE_URL": url, "LLM_MODEL": "scripted", "LONGREIN_HOME": str(folder / "home")}
    arguments = ["--session", "s", "--tool-file", "tools.py", "--allow", "*", "--no-stream", "Pay"]
    tally, printed = Counter[str](runs=1), list[dict[str, Any]]()
    while not printed or printed[-1]["type"] != "run_ended":
        command = [sys.executable, "-m", "longrein", "--events", *arguments]
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, env=env, **pipes) as process:
            assert process.stdout
            first = process.stdout.readline()  # so that no kill is wasted on Python's start-up
            if first and tally["kills"] < kills_left:
                time.sleep(rng.uniform(0, 0.4))
                process.kill()
            printed += [json.loads(line) for line in (first, *process.stdout) if line.endswith(b"\n")]
        if not first:
            break
        tally["kills"] += process.returncode == -9 and printed[-1]["type"] != "run_ended"
        arguments = ["resume"]

    with Agent("demo", workspace=folder / "workspace", store=folder / "home/longrein.db") as agent:
        log = agent.events("s")
        tally["unfinished"] = agent.resume(log[0].run_id).answer != "Done."
    stored = {(event.seq, event.at) for event in log}
    outcomes = [event.outcome for event in log if hasattr(event, "outcome")]
    ledger = Counter((folder / "workspace/ledger").read_text().split())
    tally["events"] = len(printed)
    tally["events lost"] = sum((event["seq"], event["at"]) not in stored for event in printed)
    tally["effects repeated"] = sum(count > 1 for count in ledger.values())
    tally["effects lost"] = sum(outcome != "unknown" and not ledger[str(n)] for n, outcome in enumerate(outcomes))
    tally["outcomes unknown"] = outcomes.count("unknown")
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.handle_error = lambda *_: None  # type: ignore[method-assign]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    total, rng = Counter[str](), random.Random(args.seed)
    while total["kills"] < args.kills:
        with tempfile.TemporaryDirectory() as folder:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            total.update(one_run(Path(folder), url, args.kills - total["kills"], rng))
    print(json.dumps(total))
    return int(any(total[name] for name in ("unfinished", "events lost", "effects repeated", "effects lost")))


if __name__ == "__main__":
    sys.exit(main())
