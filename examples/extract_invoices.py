"""Typed extraction from a folder of invoices: PDF files, Word files, photos or text."""

import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated

from longrein import Agent


@dataclass
class Invoice:
    supplier: Annotated[str | None, "Who issued it"]
    issued: date | None
    total: Annotated[Decimal | None, "The amount to pay"]


folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "office/invoices"
for row in Agent(workspace=folder).extract(".", Invoice):
    if invoice := row.value:
        print(row.path, invoice.supplier, invoice.issued, invoice.total, f"({row.cells['total'].where})")
    else:
        print(row.path, row.problem)
