"""Makes and changes Office files, and keeps text from being written under any other binary name."""

import os
from pathlib import Path

from longrein.core.errors import ToolError
from longrein.core.run import Run
from longrein.formats.kinds import document_kind, kind_of
from longrein.tools.kit import Host

MADE_FROM_MARKDOWN = (".docx", ".pptx", ".xlsx")
_WRITE_MARKDOWN = "Write Markdown to a .docx, .pptx or .md name instead."
_MOST_PICTURE_BYTES = 15_000_000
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


def from_markdown(markdown: str, file: Path, host: Host, run: Run | None) -> bytes:
    from longrein.formats.writing import slides, word, workbook

    if file.suffix.lower() == ".xlsx":
        return workbook.from_text(markdown)

    def picture(path: str) -> bytes:
        """The content of a picture beside the new file, or at the workspace's top."""
        beside = file.parent / path
        found = host.workspace.locate(str(beside) if os.path.isfile(beside) else path)
        if not os.path.isfile(found) or found.stat().st_size > _MOST_PICTURE_BYTES:
            raise ToolError(f"The picture {path} must be a workspace file of up to {_MOST_PICTURE_BYTES // 10**6} MB.")
        host.admit(found, run)
        return found.read_bytes()

    write = word.from_markdown if file.suffix.lower() == ".docx" else slides.from_markdown
    return write(markdown, picture)


def edited_word_file(data: bytes, old: str, new: str, replace_all: bool) -> tuple[bytes, str, str]:
    """The new file, and the paragraphs that change, before and after."""
    from longrein.formats.word.editing import edited

    changed, paragraphs = edited(data, old, new, replace_all)
    return changed, "".join(f"{before}\n" for before, _ in paragraphs), "".join(f"{after}\n" for _, after in paragraphs)
