"""The local model beside a running Ollama, both on one GGUF file. Stop other work first."""

import argparse
import os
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


def command_seconds(gguf: str, question: str) -> float:
    """Times one command on the wheel, which is the engine that a new user has."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"LONGREIN_HOME": f"{folder}/home", "LONGREIN_LLAMA_SERVER": "wheel"}
        command, started = [*LONGREIN, "-m", f"local/{gguf}", question], time.monotonic()
        subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return time.monotonic() - started


def first_token(model: Model, instructions: str, question: str) -> tuple[float, int]:
    """Seconds, and the tokens of the prompt."""
    arrivals, messages, started = [], [Message("user", question)], time.monotonic()
    request = Request(model=model, instructions=instructions, messages=messages, max_output_tokens=2)
    reply = model.complete(request, lambda kind, _: kind != "wait" and arrivals.append(time.monotonic()), Abort())
    return arrivals[0] - started, reply.usage.input_tokens


def time_commands(gguf: str) -> None:
    first, *later = (command_seconds(gguf, question) for question in QUESTIONS)
    subprocess.run([*LONGREIN, "model", "stop"], check=True)
    cold, warm = command_seconds(gguf, "What is 77 * 313?"), statistics.median(later)
    print(f"First {first:.1f} s, warm {warm:.1f} s, cold {cold:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--ollama", required=True, help="Its name for the file, as ollama/NAME")
    args = parser.parse_args()
    time_commands(args.gguf)
    for name in (f"local/{args.gguf}", args.ollama):
        model = ModelChooser(Settings.load()).main(name)
        first_token(model, "Be brief.", "Hello.")
        seconds, tokens = first_token(model, f"{time.time()}\n{PASSAGE}", "Who tests the alarms?")
        waits = [first_token(model, PASSAGE, question)[0] for question in ("Hello.", *QUESTIONS)][1:]
        print(f"{name}: reads {tokens / seconds:.1f} tokens a second; first token in {statistics.median(waits):.2f} s")
    subprocess.run([*LONGREIN, "model", "stop"], check=True)


if __name__ == "__main__":
    main()
