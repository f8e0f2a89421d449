"""How llama.cpp's settings change its speed: reading a passage, copying from it, and writing freely."""

import argparse
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

PASSAGE = "\n".join(
    f"Clause {number}. The {party} shall {duty} within {number + 4} working days, and keep a dated record of it."
    for number, (party, duty) in enumerate(
        [
            (party, duty)
            for party in ("tenant", "landlord", "caretaker", "agent", "insurer")
            for duty in ("report a leak in writing", "return every key", "settle the water bill", "test the alarms")
        ],
        1,
    )
)
COPY = f"{PASSAGE}\n\nQuote clauses 6, 7 and 15 word for word."
WRITE = "Explain in one paragraph why bread rises."


def guessing(after: int, tokens: int) -> str:
    return f"--spec-type ngram-simple --spec-ngram-simple-size-n {after} --spec-ngram-simple-size-m {tokens}"


SETTINGS = {
    "two threads, batches of 128": "",
    "one thread": "--threads 1",
    "batches of 32": "--batch-size 32",
    "batches of 512": "--batch-size 512",
    "an 8-bit cache": "--cache-type-k q8_0 --cache-type-v q8_0",
    "guessing 8 tokens after 3": guessing(3, 8),
    "guessing 16 tokens after 4": guessing(4, 16),
    "guessing 48 tokens after 12": guessing(12, 48),
}


@contextmanager
def serving(program: str, model: str, options: str) -> Iterator[str]:
    command = [program, "--model", model, "--ctx-size", "8192", "--parallel", "1", "--port", "0", "--reasoning", "off"]
    command += ["--threads", "2", "--batch-size", "128", *options.split()]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            while not (found := re.search(r"listening on (\S+)\s", Path(log.name).read_text())):
                assert process.poll() is None, Path(log.name).read_text()
                time.sleep(0.1)
            while not httpx2.get(f"{found[1]}/health").is_success:
                time.sleep(0.1)
            yield found[1]
        finally:
            process.kill()


def timings(url: str, text: str) -> dict[str, float]:
    body = {"messages": [{"role": "user", "content": text}], "temperature": 0, "max_tokens": 80}
    return httpx2.post(f"{url}/v1/chat/completions", json=body, timeout=600).json()["timings"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_server")
    parser.add_argument("gguf")
    args = parser.parse_args()
    print("Tokens a second: reading, copying, writing")
    for name, options in SETTINGS.items():
        with serving(args.llama_server, args.gguf, options) as url:
            copied, written = timings(url, COPY), timings(url, WRITE)
        speeds = (copied["prompt_per_second"], copied["predicted_per_second"], written["predicted_per_second"])
        print(f"{name}: {', '.join(f'{each:.1f}' for each in speeds)}", flush=True)


if __name__ == "__main__":
    main()
