"""Times `longrein extract` against a stand-in model that takes a fixed time over each request.

The ideal is that time for each file, shared among as many files as are under way together.
Usage: python benchmarks/extraction.py [--files 1000 10000] [--delay 0.2] [--at-once 16]
"""

import argparse
import asyncio
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

FIELDS = ("seller:text:Who issued it", "day:date:The day of issue", "total:number:The amount to pay")
LINES = "\n".join(f"| Part {number} | {number} | {number * 3}.50 |" for number in range(1, 16))


class StandIn:
    """Copies what follows "name: " in the document. It is asyncio's, so that it takes little of the machine."""

    def __init__(self, delay):
        self.delay, self.requests, loop = delay, 0, asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0, backlog=1024))
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"(?i)content-length: (\d+)", head)
                body = await reader.readexactly(int(length[1]) if length else 0)
                status, reply = (200, await self.reply(body)) if b"/chat/completions" in head else (404, b"{}")
                writer.write(b"HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s" % (status, len(reply), reply))
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def reply(self, body):
        self.requests += 1
        await asyncio.sleep(self.delay)
        copied = dict(re.findall(r"(?m)^(seller|day|total): (.*)", json.loads(body)["messages"][-1]["content"]))
        choice = {"delta": {"content": json.dumps(copied)}, "finish_reason": "stop"}
        chunk = {"choices": [choice], "usage": {"prompt_tokens": 500, "completion_tokens": 30}}
        return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()


def timed(folder, model, at_once):
    """Seconds, the peak of memory in MB, and seconds of processor."""
    fields = [word for field in FIELDS for word in ("--field", field)]
    options = ["--out", "out.csv", "--at-once", str(at_once)]
    command = [sys.executable, "-m", "longrein", "extract", "in", *fields, *options]
    settings = {"LONGREIN_HOME": str(folder / "home"), "LLM_BASE_URL": model.url, "LLM_MODEL": "stand-in"}
    settings |= {"PRICE_IN": "0", "PRICE_OUT": "0"}  # or the usual budget would stop it
    began, quiet = time.perf_counter(), dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen(command, cwd=folder / "work", env=os.environ | settings, **quiet)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def measure(count, model, at_once):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "work/in").mkdir(parents=True)
        for number in range(count):
            text = f"seller: Firm {number}\nday: {number % 28 + 1} March 2026\n{LINES}\ntotal: {number:,}.25\n"
            (folder / f"work/in/{number}.txt").write_text(text)
        seconds, memory, processor = timed(folder, model, at_once)
        with (folder / "work/out.csv").open(encoding="utf-8-sig") as table:
            assert [row["total"] for row in csv.DictReader(table)] == [f"{number}.25" for number in range(count)]
        before, again = model.requests, timed(folder, model, at_once)[0]
    ideal = count * model.delay / at_once
    print(
        f"{count:,} files: {seconds:.1f} s, {seconds / ideal:.2f} times the ideal; {memory:.0f} MB;"
        f" {1000 * processor / count:.1f} ms of processor a file."
        f" Again: {again:.1f} s, {model.requests - before} model calls"
    )
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--delay", type=float, default=0.2)
    parser.add_argument("--at-once", type=int, default=16)
    options = parser.parse_args()
    model = StandIn(options.delay)
    first, *others = (measure(count, model, options.at_once) for count in options.files)
    for count, seconds in zip(options.files[1:], others, strict=True):
        print(f"{count:,} files take {seconds / first:.1f} times as long as {options.files[0]:,}")


if __name__ == "__main__":
    main()
