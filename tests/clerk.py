"""A stand-in model for extractions: for each field it copies what follows "name: " in the document."""

import json
import re


def parts_of(body):
    """The document that a request shows, and the names of its fields."""
    text = body["messages"][-1]["content"]
    document = re.search(r"<document>\n(.*)\n</document>", text, re.DOTALL)
    return document[1] if document else "", re.findall(r"(?m)^- (.+?) \(", text.rpartition("Fields:")[2])


def clerk(body):
    document, names = parts_of(body)
    found = {name: re.findall(rf"(?m)^{re.escape(name)}: (.*)", document) for name in names}
    return json.dumps({name: values[-1] if values else None for name, values in found.items()})


def invoices(folder, count, start=1):
    folder.mkdir(exist_ok=True)
    for number in range(start, start + count):
        (folder / f"{number}.txt").write_text(f"Invoice\nseller: Firm {number}\nfee: {100 * number}.50\n")
