"""Many streaming runs at once through `longrein serve`, against a scripted model, all on loopback."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, HTTPResponse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

WORDS = [f"word{letter} " for letter in "abcdefghijklmnopqrstuvwxyz"] * 2


def scripted_model(runs: int) -> ThreadingHTTPServer:
    """One call, then an answer in 52 pieces. No answer starts until every run is asking for its own."""
    everyone = threading.Barrier(runs, timeout=120)

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
            call = {"index": 0, "id": "a", "function": {"name": "calculate", "arguments": '{"expression": "6*7"}'}}
            deltas: list[dict[str, Any]] = [{"tool_calls": [call]}]
            if messages[-1]["role"] == "tool":
                deltas = [{"content": word} for word in WORDS]
                everyone.wait()
            self.send_response(200)
            self.end_headers()
            for choice in [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]:
                self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
                time.sleep(0.05)

        def log_message(self, *_: object) -> None:
            pass

    server = type("Server", (ThreadingHTTPServer,), {"request_queue_size": 1024})(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def ask(link: str, method: str, path: str, body: object = None) -> HTTPResponse:
    connection = HTTPConnection(urlsplit(link).netloc, timeout=180)
    headers = {"Authorization": f"Bearer {link.partition('#token=')[2]}", "Connection": "close"}
    connection.request(method, path, body and json.dumps(body), headers)
    return connection.getresponse()


def is_whole(link: str) -> bool:
    session = json.load(ask(link, "POST", "/v1/sessions"))["id"]
    run_id = json.load(ask(link, "POST", f"/v1/sessions/{session}/runs", {"input": "Go"}))["run_id"]
    items = [
        json.loads(line[6:]) for line in ask(link, "GET", f"/v1/runs/{run_id}/events") if line.startswith(b"data: ")
    ]
    numbers = [item["seq"] for item in items if item["type"] != "delta"]
    text = "".join(item["text"] for item in items if item["type"] == "delta")
    is_ok = items[-1].get("status") == "ok" and text.strip() == "".join(WORDS).strip()
    return is_ok and numbers == list(range(1, len(numbers) + 1))


def tokens_for(count: int, home: str) -> list[str]:
    from longrein.store.log import SqlStore

    store = SqlStore(f"{home}/longrein.db")
    return [store.users.add(f"user-{number}", daily_budget=1) for number in range(count)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, choices=range(1, 257), metavar="N")
    parser.add_argument("--users", action="store_true", help="Each run is a different user's")
    args = parser.parse_args()
    runs = args.runs
    with tempfile.TemporaryDirectory() as folder:
        url = f"http://127.0.0.1:{scripted_model(runs).server_port}/v1"
        env = os.environ | {"LLM_BASE_URL": url, "LLM_MODEL": "scripted", "LONGREIN_HOME": f"{folder}/home"}
        tokens = tokens_for(runs, f"{folder}/home") if args.users else []
        command = [sys.executable, "-m", "longrein", "serve", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True) as service:
            try:
                assert service.stdout
                link, began, waits = service.stdout.readline().strip(), time.perf_counter(), []
                with ThreadPoolExecutor(runs) as pool:
                    links = [f"{link.partition('#')[0]}#token={token}" for token in tokens] or [link] * runs
                    clients = [pool.submit(is_whole, each) for each in links]
                    while not all(client.done() for client in clients):
                        asked = time.perf_counter()
                        assert json.load(ask(link, "GET", "/healthz")) == {"status": "ok"}
                        waits.append(1000 * (time.perf_counter() - asked))
                        time.sleep(0.1)
                peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.pid}/status").read_text())[0]) // 1024
            finally:
                service.terminate()
            whole, seconds = sum(client.result() for client in clients), time.perf_counter() - began
    print(f"{whole}/{runs} streams whole in {seconds:.1f} s; the service's peak memory {peak} MB")
    print(f"/healthz, {len(waits)} times: median {sorted(waits)[len(waits) // 2]:.0f} ms, slowest {max(waits):.0f} ms")
    return int(whole < runs)


if __name__ == "__main__":
    sys.exit(main())
