"""Makes Office files and PDFs, and keeps text from being written under any other binary name."""

import tempfile
from pathlib import Path

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.formats.kinds import document_kind, kind_of
from longrein.formats.worker_client import Worker
from longrein.tools.edits import pictures_for, source_file
from longrein.tools.execution import in_time
from longrein.tools.kit import Host

MADE_FROM_MARKDOWN = (".docx", ".pptx", ".xlsx", ".pdf")
_WRITE_MARKDOWN = "Write Markdown to a .docx, .pptx, .pdf or .md name instead."
_TEMPLATES = {".docx": (".docx", ".dotx"), ".pdf": (".docx", ".dotx"), ".pptx": (".pptx", ".potx")}
_OTHER_BINARY_ENDINGS = (".msg", ".zip", ".gif", ".parquet", ".sqlite", ".sqlite3")


def check_takes_text(file: Path, name: str) -> None:
    """Refuses a name that stands for a binary format. A file that is really text, as many an .xls is, passes."""
    kind, ending = document_kind(name), file.suffix.lower()
    is_binary = kind not in ("", "html", "mail") and ending != ".rtf"
    if (is_binary and not (file.is_file() and kind_of(file) != "xlsx")) or ending in _OTHER_BINARY_ENDINGS:
        raise ToolError(
            f"{name} is not a text file, and text under that name would not open. "
            + ("Use sheet_edit, or write a table to an .xlsx name." if kind == "workbook" else _WRITE_MARKDOWN)
        )


def from_markdown(
    markdown: str, file: Path, template: str, host: Host, run: Run | None, abort: Abort
) -> tuple[bytes, list[str]]:
    """The new file, and what there is to tell of it."""
    from longrein.formats.writing.outline import items_of, pictures_in

    ending, name = file.suffix.lower(), host.workspace.name_of(file)
    if ending == ".xlsx":
        from longrein.formats.writing.workbook import from_text

        return from_text(markdown)
    items = items_of(markdown)
    pictures = pictures_for(host, file, pictures_in(items), run)
    look = source_file(host, template, run).read_bytes() if template else None
    try:
        if ending == ".pdf":
            return _pdf(markdown, pictures, look, run, abort), []
        from longrein.formats.writing.making import office_file

        return office_file(items, ending, pictures, look), []
    except ToolError as error:
        raise type(error)(
            f"{name} was not made{f' from {template}' if template else ''}: {str(error).rstrip('.')}."
        ) from None


def check_fits(template: str, file: Path) -> None:
    endings = _TEMPLATES.get(file.suffix.lower(), ())
    if template and not template.lower().endswith(endings):
        raise ToolError(
            f"Its template must be a {' or '.join(endings)} file."
            if endings
            else "Only a .docx, .pptx or .pdf file takes a template."
        )


def _pdf(markdown: str, pictures: dict[str, bytes], template: bytes | None, run: Run | None, abort: Abort) -> bytes:
    with tempfile.TemporaryDirectory() as folder, in_time(run, "it takes too long"), Worker(abort, folder) as worker:
        arguments = {"markdown": markdown, "pictures": pictures, "template": template, "target": f"{folder}/made.pdf"}
        worker.call("longrein.formats.writing.making:write_pdf", **arguments)
        return Path(folder, "made.pdf").read_bytes()
