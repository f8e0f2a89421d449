"""A real `longrein serve` process, and a client for it."""

import json
import subprocess
import sys

import httpx2
from waiting import eventually


class Served:
    def __init__(self, *arguments):
        command = [sys.executable, "-m", "longrein", "serve", "--port", "0", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
        self.link = self.process.stdout.readline().strip()
        self.url, _, self.token = self.link.partition("/#token=")
        self.http = httpx2.Client(base_url=self.url, headers={"Authorization": f"Bearer {self.token}"}, timeout=60)

    def session(self):
        return self.http.post("/v1/sessions").json()["id"]

    def start(self, text="Go", session=None, **options):
        return self.http.post(f"/v1/sessions/{session or self.session()}/runs", json={"input": text}, **options)

    def run(self, text="Go", session=None):
        return self.settled(self.start(text, session).json()["run_id"])

    def result(self, run_id):
        return self.http.get(f"/v1/runs/{run_id}").json()

    def settled(self, run_id):
        eventually(lambda: self.result(run_id)["status"] not in ("queued", "running"))
        return self.result(run_id)

    def events(self, run_id, after=None):
        headers = {"Last-Event-ID": str(after)} if after else {}
        with self.http.stream("GET", f"/v1/runs/{run_id}/events", headers=headers) as response:
            yield from (json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: "))

    def close(self):
        self.http.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
