"""The local model beside an earlier release and a running Ollama, all on one GGUF file. Stop other work first."""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time

from engine import PASSAGE

from longrein.core.abort import Abort
from longrein.core.messages import Message
from longrein.core.protocols import Model, Request
from longrein.machine.settings import Settings
from longrein.models.choice import ModelChooser

QUESTIONS = ("What is 48213 * 977?", "What is 5121 * 33?", "What is 808 * 71?", "What is 19 * 4407?")
LONGREIN = [sys.executable, "-m", "longrein"]


def command_seconds(program: list[str], gguf: str, question: str) -> float:
    """On the wheel, which is the only engine that the release has."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"LONGREIN_HOME": f"{folder}/home", "LONGREIN_LLAMA_SERVER": "wheel"}
        command, started = [*program, "-m", f"local/{gguf}", question], time.monotonic()
        subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return time.monotonic() - started


def first_token(model: Model, instructions: str, question: str) -> tuple[float, int]:
    """Seconds, and the tokens of the prompt."""
    arrivals, messages, started = [], [Message("user", question)], time.monotonic()
    request = Request(model=model, instructions=instructions, messages=messages, max_output_tokens=2)
    reply = model.complete(request, lambda kind, _: kind != "wait" and arrivals.append(time.monotonic()), Abort())
    return arrivals[0] - started, reply.usage.input_tokens


def compare_commands(program: list[str], gguf: str) -> None:
    release = command_seconds(program, gguf, QUESTIONS[1])
    first, *later = (command_seconds(LONGREIN, gguf, question) for question in QUESTIONS)
    subprocess.run([*LONGREIN, "model", "stop"], check=True)
    cold, warm = command_seconds(LONGREIN, gguf, "What is 77 * 313?"), statistics.median(later)
    print(f"Release {release:.1f} s. First {first:.1f} s, warm {warm:.1f} s ({warm / release:.2f}), cold {cold:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--release", help="The command of release 22b72a5")
    parser.add_argument("--ollama", required=True, help="Its name for the file, as ollama/NAME")
    args = parser.parse_args()
    if args.release:
        compare_commands(shlex.split(args.release), args.gguf)
    for name in (f"local/{args.gguf}", args.ollama):
        model = ModelChooser(Settings.load()).main(name)
        first_token(model, "Be brief.", "Hello.")
        seconds, tokens = first_token(model, f"{time.time()}\n{PASSAGE}", "Who tests the alarms?")
        waits = [first_token(model, PASSAGE, question)[0] for question in ("Hello.", *QUESTIONS)][1:]
        print(f"{name}: reads {tokens / seconds:.1f} tokens a second; first token in {statistics.median(waits):.2f} s")
    subprocess.run([*LONGREIN, "model", "stop"], check=True)


if __name__ == "__main__":
    main()
