"""Times a turn that runs one command in folders of many photos, and counts the bytes that it stores.

Usage: python benchmarks/big_folder.py [--files 2000 20000]
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from longrein import Agent
from longrein.testing import ScriptedModel, call

PHOTO_BYTES = 3000
TURNS = 5


def fill(workspace: Path, count: int) -> None:
    for number in range(count):
        photo = workspace / f"photos/{number // 500}/{number}.jpg"
        photo.parent.mkdir(parents=True, exist_ok=True)
        photo.write_bytes(os.urandom(PHOTO_BYTES))
    time.sleep(3)  # the times of a file that is newer than this are not trusted


def turn(home: Path, number: int) -> tuple[float, int]:
    """The seconds that it took, and the bytes by which the store grew."""
    store, model = home / "store.db", ScriptedModel(call("shell_run", command=f"echo {number} >> log.txt"), "Done.")
    before, start = store.stat().st_size if store.exists() else 0, time.perf_counter()
    with Agent(model, workspace=home / "work", store=store, tools=["shell_run"], allow=["*"]) as agent:
        assert agent.run("Go", session="s").tool_calls[0].ok
    return time.perf_counter() - start, store.stat().st_size - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="+", default=[2000, 20000])
    print("files | first turn | stored | later turn | stored | later over first")
    for count in parser.parse_args().files:
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder, "work"), count)
            (first, first_bytes), *later = (turn(Path(folder), number) for number in range(1 + TURNS))
        seconds, grown = (statistics.median(column) for column in zip(*later, strict=True))
        print(
            f"{count:,} | {first:.2f} s | {first_bytes / 1e6:.1f} MB | {seconds:.2f} s | {grown / 1e3:.0f} KB"
            f" | {seconds / first:.2f}"
        )


if __name__ == "__main__":
    main()
