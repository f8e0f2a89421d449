"""How far the marks on numbers can be believed, on answers that a real model has already given.

Every figure that was marked as unsupported is printed with its answer, for a reader to judge. Every figure that was
not is then changed in one digit at a time, and each copy that gets no mark is a miss.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from longrein.core.conversation import Conversation
from longrein.core.events import RunEnded
from longrein.core.state import RunState
from longrein.guards.receipts.check import Evidence, figure_receipts, sources_in
from longrein.kits.basics import calculator
from longrein.store.log import SqlStore
from longrein.tools.registry import Registry


def answers_in(file: Path) -> Iterator[tuple[str, list[Evidence]]]:
    """The answers that rest on a tool's result, each with what it could draw on."""
    store, registry = SqlStore(file), Registry(calculator.tools)
    for (session_id,) in store.database.query("SELECT id FROM sessions"):
        conversation = Conversation()
        for event in store.read(session_id):
            if isinstance(event, RunEnded) and event.status == "ok" and conversation.results:
                answer = RunState.fold(store.read_run(event.run_id)).answer
                yield answer, sources_in(conversation, conversation.prefix.instructions, registry)
            conversation.apply(event)
    store.close()


def marked(answer: str, sources: list[Evidence]) -> set[str]:
    return {receipt.text for receipt in figure_receipts(answer, sources) if not receipt.source}


def altered(figure: str, chance: random.Random) -> Iterator[str]:
    for place, digit in enumerate(figure):
        if digit.isdigit():
            other = chance.choice([each for each in "123456789" if each != digit])
            yield figure[:place] + other + figure[place + 1 :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="Each longrein.db below these is read")
    chance, counts = random.Random(0), Counter[str]()
    for file in sorted(file for folder in parser.parse_args().folders for file in folder.rglob("longrein.db")):
        for answer, sources in answers_in(file):
            counts["answers"] += 1
            marks = marked(answer, sources)
            for receipt in figure_receipts(answer, sources):
                counts["figures"] += 1
                if not receipt.source:
                    counts["marked"] += 1
                    print(f"Marked {receipt.text} in {file}: {answer!r}")
                    continue
                for copy in altered(receipt.text, chance):
                    changed = re.sub(rf"(?<![\d.])(?<!\d,){re.escape(receipt.text)}(?![.,]?\d)", copy, answer)
                    size = "small" if len(copy) == 1 or copy in ("11", "12") else "other"
                    counts[f"{size} copies"] += 1
                    if not marked(changed, sources) - marks:
                        counts[f"{size} missed"] += 1
                        print(f"Missed {copy} for {receipt.text} in {file}")
    print(dict(counts))


if __name__ == "__main__":
    main()
