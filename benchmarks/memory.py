"""Recall on LoCoMo through `longrein memory`, one turn a note; and the time of a search among many notes."""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from longrein import Agent
from longrein.engine.agent import runner_of
from longrein.kits.memory import memory_of
from longrein.kits.memory.memory import Memory


def filled(folder: str, notes: list[str]) -> Memory:
    """The command adds the notes and fetches what a search needs. The searches are then made in this process."""
    os.environ |= {"LONGREIN_HOME": f"{folder}/home", "AGENT_WORKSPACE": folder}
    for words, text in ((["add", "-"], "\n".join(notes)), (["search", "warm up"], "")):
        command = [sys.executable, "-m", "longrein", "memory", *words]
        subprocess.run(command, input=text.encode(), stdout=subprocess.DEVNULL, check=True)
    memory = memory_of(runner_of(Agent("demo")).host)
    assert memory
    return memory


def turns_of(file: Path) -> dict[str, str]:
    chats = json.loads(file.read_text("utf-8"))
    turns = (turn for key, chat in chats.items() if re.fullmatch(r"session_\d+", key) for turn in chat)
    return {turn["dia_id"]: " ".join(f"{turn['speaker']}: {turn['text']}".split()) for turn in turns}


def hits(file: Path, shuffled: bool) -> list[bool]:
    turns = turns_of(file)
    notes = random.Random(1).sample(list(turns.values()), len(turns)) if shuffled else list(turns.values())
    questions = [each for each in json.loads(file.read_text("utf-8"))["qa"] if each["category"] != 5]
    with tempfile.TemporaryDirectory() as folder:
        memory = filled(folder, notes)
        found = [{note.text for note in memory.search(each["question"], 10)} for each in questions]
    return [any(turns.get(key) in top for key in each["evidence"]) for each, top in zip(questions, found, strict=True)]


def speed(files: list[Path], count: int) -> None:
    words = " ".join(text for file in files for text in turns_of(file).values()).split()
    starts = random.Random(1).choices(range(len(words)), k=count)
    questions = [each["question"] for each in json.loads(files[0].read_text("utf-8"))["qa"][:50]]
    with tempfile.TemporaryDirectory() as folder:
        memory, times = filled(folder, [f"{' '.join(words[at : at + 20])} {n}" for n, at in enumerate(starts)]), []
        for question in questions:
            began = time.perf_counter()
            memory.search(question, 10)
            times.append(1000 * (time.perf_counter() - began))
    print(f"{count:,} notes: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of LoCoMo conversations")
    parser.add_argument("--shuffled", action="store_true", help="add the notes out of order, so neighbours cannot help")
    parser.add_argument("--speed", type=int, metavar="NOTES", help="time searches instead")
    args = parser.parse_args()
    files = sorted(args.data.glob("*.json"))
    if args.speed:
        return speed(files, args.speed)
    found = [hits(file, args.shuffled) for file in files]
    each = ", ".join(f"{sum(one) / len(one):.0%}" for one in found)
    total, count = sum(map(sum, found)), sum(map(len, found))
    return print(f"evidence in the top ten: {total}/{count} = {total / count:.1%} ({each})")


if __name__ == "__main__":
    main()
