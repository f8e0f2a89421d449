"""Search alone: how often it finds the right files, and what it costs on many documents."""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from longrein.engine.assembly import assemble
from longrein.engine.spec import Spec
from longrein.tools.execution import execute


def searcher(folder: Path) -> Callable[[str, int], list[str]]:
    tool = assemble(Spec(model="demo", workspace=folder)).host.tools.find("docs_search")
    return lambda query, limit: [each.path for each in execute(tool, {"query": query, "limit": limit}, 60).sources]


def index(folder: Path) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "longrein", "index", "-w", folder], check=True, capture_output=True)
    return time.perf_counter() - began


def quality(folder: Path, top: int, part: slice) -> None:
    """The set has workspace/, and tasks.jsonl whose `sources` must all be among the first passages' files."""
    index(folder / "workspace")
    search = searcher(folder / "workspace")
    tasks = [json.loads(line) for line in (folder / "tasks.jsonl").read_text("utf-8").splitlines()][part]
    found = sum(set(task["sources"]) <= set(search(task["turns"][0], top)) for task in tasks)
    print(f"{folder.name}: every source among the first {top} passages for {found} of {len(tasks)}")


def invented(count: int, folder: Path) -> list[str]:
    """Writes documents of three pages, half in each language, with words as unevenly common as real ones."""
    chance = random.Random(1)
    letters = [chr(0x4E00 + number) for number in range(2500)]
    chinese = ["".join(chance.choices(letters, [1 / (rank + 10) for rank in range(2500)], k=2)) for _ in range(20_000)]
    english = ["".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(3, 9))) for _ in range(20_000)]
    weights, questions = list(accumulate(1 / rank for rank in range(1, 20_001))), []
    for number in range(count):
        words, gap = (chinese, "") if number % 2 else (english, " ")
        paragraphs = [chance.choices(words, cum_weights=weights, k=100) for _ in range(9)]
        file = folder / f"folder-{number // 100}" / f"document-{number}.md"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("\n\n".join(f"## Part {n}\n{gap.join(each)}." for n, each in enumerate(paragraphs)), "utf-8")
        questions.append(gap.join(paragraphs[4][:8]))
    return questions


def scale(count: int, folder: Path) -> None:
    questions = invented(count, folder)
    indexing, search = index(folder), searcher(folder)

    def timed(question: str) -> float:
        began = time.perf_counter()
        search(question, 5)
        return time.perf_counter() - began

    times = [timed(question) for question in questions[:21]][1:]
    (folder / "folder-0/document-0.md").write_text("The lighthouse keeper is paid on Fridays.")
    after_change = timed("When is the lighthouse keeper paid?")
    assert search("lighthouse keeper", 1) == ["folder-0/document-0.md"]
    memory = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)) / 1000
    print(
        f"{count:,} documents: indexed in {indexing:.1f} s; a search takes {statistics.median(times):.3f} s "
        f"(slowest {max(times):.3f} s), and {after_change:.3f} s after one file has changed; at most {memory:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", nargs=2, action="append", default=[], metavar=("FOLDER", "TOP"))
    parser.add_argument("--first", type=int)
    parser.add_argument("--skip", type=int)
    parser.add_argument("--sizes", nargs="*", type=int, default=[])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["LONGREIN_HOME"] = f"{temporary}/home"
        for folder, top in args.set:
            quality(Path(folder), int(top), slice(args.skip, args.first))
        for count in args.sizes:
            scale(count, Path(temporary, str(count)))


if __name__ == "__main__":
    main()
