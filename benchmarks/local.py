"""The local model from its very first command on, beside an earlier release and a running Ollama, on one GGUF file.

Nothing is set up for it: it gets its engine by itself, which may take a build of some minutes. Stop other work first.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engine import PASSAGE, WRITE

from longrein.core.abort import Abort
from longrein.core.messages import Message
from longrein.core.protocols import Model, Request
from longrein.machine.settings import Settings
from longrein.models.choice import ModelChooser

FILES = Path(__file__).parents[1] / "src/longrein/evals/office"
# Each with whether the folder has files, and a part of its answer.
FIRST_QUESTIONS = {
    "What is 48213 * 977?": (False, "47104101"),
    "9173 × 46 等于多少？": (True, "421958"),
    "发票最晚多少天内要交给财务？": (True, "45"),
    "Give me a motto for a bicycle shop.": (False, ""),
}
LATER_QUESTIONS = ("What is 5121 * 33?", "What is 808 * 71?", "What is 19 * 4407?")
ROUNDS = 3


def new_user(scratch: Path) -> None:
    """From here on, commands find nothing but the model's file."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    os.environ.update({name: str(home / name) for name in ("XDG_CACHE_HOME", "LONGREIN_HOME", "LONGREIN_MODELS")})


def longrein(*arguments: str, source: str = "", folder: str | None = None) -> str:
    command, variables = [sys.executable, "-m", "longrein", *arguments], os.environ | {"PYTHONPATH": source}
    done = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return done.stdout.decode()


def command_seconds(gguf: str, question: str, source: str = "") -> float:
    has_files, wanted = FIRST_QUESTIONS.get(question, (False, ""))
    with tempfile.TemporaryDirectory() as folder:
        if has_files:
            shutil.copytree(FILES, folder, dirs_exist_ok=True)
        started = time.monotonic()
        answer = longrein("-m", f"local/{gguf}", question, source=source, folder=folder)
        if wanted not in answer.replace(",", ""):
            print(f"A wrong answer from {source or 'this checkout'}: {answer.strip()}")
        return time.monotonic() - started


def time_first_commands(gguf: str, release: str, scratch: Path) -> None:
    def first(question: str, source: str) -> float:
        new_user(scratch)
        seconds = command_seconds(gguf, question, source)
        longrein("model", "stop", source=source)
        return seconds

    first(LATER_QUESTIONS[0], "")  # so that neither side is the one to read the file from the disk
    for question in FIRST_QUESTIONS:
        ours, theirs = first(question, ""), first(question, release)
        print(f"First command: {ours:.1f} s, the release {theirs:.1f} s, {ours / theirs:.2f}: {question}", flush=True)


def time_later_commands(gguf: str, scratch: Path) -> None:
    new_user(scratch)
    command_seconds(gguf, "What is 77 * 313?")
    started = time.monotonic()
    while (status := json.loads(longrein("model", "status", "--json")))["has_chores"]:
        time.sleep(10)
    print(f"Idle work took {time.monotonic() - started:.0f} s, and the engine is {status['engine']}")
    warm = statistics.median(command_seconds(gguf, question) for question in LATER_QUESTIONS)
    longrein("model", "stop")
    print(f"Later commands: warm {warm:.1f} s, cold {command_seconds(gguf, 'What is 78 * 313?'):.1f} s", flush=True)


def timed(model: Model, instructions: str, question: str, most_tokens: int = 2) -> tuple[float, float, float]:
    """Seconds to the first token; and tokens a second of reading, and of writing."""
    arrivals, messages, started = [], [Message("user", question)], time.monotonic()
    request = Request(model=model, instructions=instructions, messages=messages, max_output_tokens=most_tokens)
    usage = model.complete(request, lambda kind, _: kind != "wait" and arrivals.append(time.monotonic()), Abort()).usage
    wait, writing = arrivals[0] - started, max(arrivals[-1] - arrivals[0], 1e-6)
    return wait, usage.input_tokens / wait, (usage.output_tokens - 1) / writing


def speeds(model: Model) -> tuple[float, float, float]:
    timed(model, PASSAGE, "Hello.")
    wait = statistics.median(timed(model, PASSAGE, question)[0] for question in LATER_QUESTIONS)
    reading = timed(model, f"{time.time()}\n{PASSAGE}", "Who tests the alarms?")[1]
    return wait, reading, timed(model, "Be thorough.", WRITE, 100)[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--release", required=True, help="The src folder of an earlier release")
    parser.add_argument("--ollama", required=True, help="Its name for the file, as ollama/NAME")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        time_first_commands(args.gguf, args.release, Path(scratch))
        time_later_commands(args.gguf, Path(scratch))
        models = [ModelChooser(Settings.load()).main(name) for name in (f"local/{args.gguf}", args.ollama)]
        rounds = [[speeds(model) for model in models] for _ in range(ROUNDS)]
        longrein("model", "stop")
    for number, name in enumerate(("Seconds to the first token", "Tokens a second read", "Tokens a second written")):
        ours, theirs = (statistics.median(each[side][number] for each in rounds) for side in (0, 1))
        print(f"{name}: {ours:.2f}, Ollama {theirs:.2f}, {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
