"""Takes out of an answer a currency that the model has added to a bare amount."""

import re

# Each currency's spellings: those that go before an amount, and those that go after it.
_CURRENCIES = (
    (r"\$", "美元|美金|dollars?|USD"),
    ("€", "欧元|euros?|EUR"),
    ("£", "英镑|GBP"),
)


def without_invented_currency(answer: str, evidence: str) -> str:
    for sign, names in _CURRENCIES:
        if not re.search(f"{sign}|{names}", evidence, re.IGNORECASE):
            answer = re.sub(rf"{sign}(?=\d)|(?<=\d) ?(?:{names})(?![A-Za-z])", "", answer)
    return answer
