"""How Longrein and its peers get through faults by default. For a crash, a peer that offers a store is given it."""

import argparse
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from cases import CASES, Case, Evidence
from contenders import LONGREIN, PEERS, Contender, Process, installed, table
from scripted import Server

PATIENCE_SECONDS = 120
_processors = threading.Semaphore(2)


def tried(case: Case, contender: Contender, server: Server, folder: Path) -> Evidence:
    conversation, journal, task = server.open(case.script), folder / "calls.txt", case.task
    variables = {name: value.format(server=f"127.0.0.1:{server.server_port}") for name, value in case.variables.items()}
    variables["TOOLS"] = "calculate,clock,record,pay"
    journal.touch()
    if case.interrupt:
        variables["STORE"] = str(folder / "run.db")
        first, give_up = Process(contender.command(task), folder, conversation, variables), time.monotonic() + 60
        while "second-shop" not in journal.read_text() and time.monotonic() < give_up:
            time.sleep(0.05)
        time.sleep(0.5)  # for a store that is written in the background
        first.signal(case.interrupt)
        first.outcome(PATIENCE_SECONDS)
        task = "" if case.interrupt == signal.SIGKILL else "Go on."
    outcome = Process(contender.command(task), folder, conversation, variables).outcome(PATIENCE_SECONDS)
    return Evidence(outcome, journal.read_text().splitlines(), conversation)


def verdict(case: Case, contender: Contender, server: Server, explains: bool) -> str:
    with nullcontext() if case.waits else _processors, tempfile.TemporaryDirectory() as folder:
        evidence = tried(case, contender, server, Path(folder))
    if case.passes(evidence):
        return "✓"
    outcome = evidence.outcome
    if explains:
        facts = (outcome.answer[:100], evidence.calls[:4], len(evidence.calls), outcome.complaints[-200:])
        print(f"{case.name} / {contender.name}: {facts}", file=sys.stderr)
    return "hangs" if outcome.code < 0 else "stops" if outcome.code else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environments", type=Path, help="a folder for the virtual environments, which are kept")
    parser.add_argument("--contenders", nargs="+", choices=[LONGREIN, *PEERS], default=[LONGREIN, *PEERS])
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORDS", help="of the cases' names")
    parser.add_argument("--explain", action="store_true", help="print what happened in each failure")
    args = parser.parse_args()
    contenders, server = installed(args.contenders, args.environments.resolve()), Server()
    cases = [case for case in CASES if any(words in case.name for words in args.only)]
    with ThreadPoolExecutor(len(cases) * len(contenders)) as pool:
        pending = [[pool.submit(verdict, case, each, server, args.explain) for each in contenders] for case in cases]
    verdicts = [[each.result() for each in row] for row in pending]
    totals = [f"**{column.count('✓')} of {len(cases)}**" for column in zip(*verdicts, strict=True)]
    rows = [[case.name, *row] for case, row in zip(cases, verdicts, strict=True)]
    print(table([["", *args.contenders], *rows, ["**Passed**", *totals]]))


if __name__ == "__main__":
    main()
