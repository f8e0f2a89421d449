"""Tells a new document from a file that some program could import, run or take orders from."""

from pathlib import PurePosixPath

from longrein.machine.patterns import lazy_pattern
from longrein.machine.text import folded

# What programs act on cannot be listed, so these are listed instead, and every other kind asks.
_DATA_ENDINGS = {".json", ".yaml", ".yml"}  # documents, unless they give an order
_DOCUMENT_ENDINGS = _DATA_ENDINGS | {
    *(".txt", ".text", ".md", ".markdown", ".rst", ".adoc", ".log", ".rtf", ".html", ".htm", ".svg", ".eml"),
    *(".csv", ".tsv", ".jsonl", ".ndjson", ".geojson", ".ics", ".vcf", ".srt", ".vtt", ".bib"),
    *(".docx", ".pptx", ".xlsx", ".pdf", ".odt", ".odp", ".ods", ".parquet"),
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff"),
}
_DOCUMENT_NAMES = {"readme", "license", "notes", "todo", "changelog"}
_IN_A_PROGRAMS_FOLDER = lazy_pattern(
    r"(^|/)(\.|(node_modules|(site|dist)-packages|requirements|[^/]*\.(dist|egg)-info)/)"
)
_READ_BY_A_PROGRAM = lazy_pattern(
    r"(agents|claude|gemini|qwen|skill)(\.\w+)?\.md|(.*requirements.*|constraints.*|cmake.*|conanfile)\.txt"
    r"|(package(-lock)?|npm-shrinkwrap|composer|deno|bower|nx|turbo|lerna|project|mcp|manifest|cmake\w*presets"
    r"|[jt]sconfig(\..+)?|.+\.config)\.json"
    r"|(mkdocs|taskfile|lefthook|environment|pnpm-.*|_config|.*(playbook|pipelines?|-ci))(\.\w+)?\.ya?ml"
)
_AN_ORDER = (
    lazy_pattern(  # a key that has a program run or load something, a YAML tag, or an escape that could spell one
        r"(?i)(?<![a-z])(commands?|cmds?|run|scripts?|exec|entry(point)?|shell|hooks|plugins|build|includes?|extends"
        r"|dependencies|volumes|privileged|devices|_target_)[\"']?\s*:|(^|[\s,\[{])![!<\w]|\\(x|u00)[4-7]"
    )
)


def could_be_run(name: str, text: str) -> bool:
    """Whether a new file, named within the workspace, could be run by some program."""
    path = PurePosixPath(folded(name))
    if path.suffix:
        is_a_document = path.suffix in _DOCUMENT_ENDINGS
    else:  # Makefile and its like, but no program looks for a file named 待办
        is_a_document = path.name in _DOCUMENT_NAMES or not path.name.isascii()
    is_a_doctest = path.match("test*.txt") and ">>>" in text  # pytest runs these
    gives_an_order = path.suffix in _DATA_ENDINGS and _AN_ORDER.search(text)
    is_special = _IN_A_PROGRAMS_FOLDER.search(str(path)) or _READ_BY_A_PROGRAM.fullmatch(path.name)
    return not is_a_document or is_a_doctest or bool(is_special or gives_an_order) or text.startswith("#!")
