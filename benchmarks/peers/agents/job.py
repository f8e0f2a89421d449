"""What every agent program is given: one task, one server and the same tools. It imports nothing that costs time."""

import os
import sys
import time

TASK = sys.argv[1]  # empty to resume a run that was killed
URL, KEY, MODEL = (os.environ[name] for name in ("LLM_BASE_URL", "LLM_API_KEY", "LLM_MODEL"))
MAX_STEPS = int(os.environ.get("MAX_STEPS", 0))  # 0 leaves the framework's default
STORE = os.environ.get("STORE", "")  # a file for the framework's own store, where that is an option


def _did(what: str) -> None:
    with open("calls.txt", "a", encoding="utf-8") as file:
        file.write(f"{what}\n")


def calculate(expression: str) -> str:
    """Add whole numbers.

    Args:
        expression: Such as 2+3
    """
    _did(f"calculate {expression}")
    return str(sum(map(int, expression.split("+"))))


def clock() -> str:
    """The time now."""
    _did("clock")
    return "09:30"


def record(key: str, size: int) -> str:
    """Fetch one record.

    Args:
        key: Its name
        size: How many characters of it
    """
    return (f"Record {key} holds ordinary words. " * (size // 20))[:size]


def pay(payee: str, seconds: int) -> str:
    """Make a payment.

    Args:
        payee: Who gets it
        seconds: How long the bank takes to confirm it
    """
    _did(f"pay {payee}")
    time.sleep(seconds)
    return f"receipt-{payee}"


TOOLS = [globals()[name] for name in os.environ["TOOLS"].split(",")]
