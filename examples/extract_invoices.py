"""Typed extraction from a folder of invoices: PDF files, Word files, photos or text."""

import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path

from longrein import Agent


@dataclass
class Invoice:
    supplier: str
    issued: date
    total: Decimal


agent = Agent(tools=[])
folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("invoices")
for file in sorted(folder.iterdir()):
    result = agent.run("Read this invoice.", attachments=[file], output=Invoice)
    if result.status == "ok":
        print(file.name, result.output.supplier, result.output.issued, result.output.total)
    else:
        print(file.name, "failed:", result.error)
