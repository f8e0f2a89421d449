"""Writing and editing files in the workspace."""

import os
import re
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.run import Run
from longrein.core.words import say
from longrein.formats.diffs import unified_diff
from longrein.formats.documents import text_form
from longrein.formats.kinds import document_kind
from longrein.formats.runnable import could_be_run
from longrein.formats.text_file import LINE_END, TextFile
from longrein.kits.files.masked_text import MaskedText
from longrein.kits.files.near_names import resolve_file
from longrein.kits.files.office import MADE_FROM_MARKDOWN, check_fits, check_takes_text, from_markdown
from longrein.machine.encoding import Encoding, assumption, encoding_of
from longrein.machine.paths import writable_path
from longrein.machine.secrets import MASK
from longrein.machine.text import well_formed
from longrein.tools.edits import (
    Edit,
    author_of,
    carry_out,
    check_unchanged_since_seen,
    content_of,
    is_own,
    mask_over_key,
    too_large,
    within_limit,
)
from longrein.tools.kit import Host
from longrein.tools.traits import MAX_FILE_BYTES, Action

_PREVIEW_SECONDS = 60


class Editing(Struct, frozen=True):
    host: Host

    def files_write(
        self,
        path: str,
        content: Annotated[
            str, "Markdown for .docx, .pptx, .xlsx or .pdf. A block ```chart bar|line|pie TITLE takes CSV"
        ],
        run: Run | None,
        abort: Abort,
        template: Annotated[str, "The user's .docx or .pptx whose look it gets"] = "",
    ) -> str:
        """Create a file, or replace all of one. Use it for reports, slides and new workbooks."""
        return carry_out(self.host, self._write(path, content, template, run=run, abort=abort), run, abort)

    def files_edit(
        self,
        path: str,
        old: Annotated[str, "The exact text to replace, which must occur once"],
        new: str,
        run: Run | None,
        abort: Abort,
        replace_all: bool = False,
        encoding: Encoding = "",
        track: Annotated[bool, "In Word, as a tracked change"] = False,
        comment: Annotated[str, "In Word. For a comment alone, let new be old"] = "",
    ) -> str:
        """Replace a passage in a text or Word file, keeping all else."""
        plan = self._edit(path, old, new, replace_all, encoding, track, comment, run=run)
        assumed = "" if encoding else assumption(encoding_of(plan.old or b""))
        return f"{carry_out(self.host, plan, run, abort)} {assumed}".rstrip()

    def write_action(self, arguments: Json, run: Run) -> Action:
        return self._action(self._write(**arguments, run=run, abort=run.abort.within(_PREVIEW_SECONDS)), run)

    def edit_action(self, arguments: Json, run: Run) -> Action:
        return self._action(self._edit(**arguments, run=run), run)

    def target(self, arguments: Json) -> Path:
        return writable_path(self.host.workspace, arguments["path"])

    def _write(self, path: str, content: str, template: str = "", *, run: Run | None, abort: Abort) -> Edit:
        check_fits(template, file := writable_path(self.host.workspace, path))
        name, content = self.host.workspace.name_of(file), well_formed(content)
        data = content_of(self.host, file, name, run) if os.path.lexists(file) else None
        if data is not None:
            check_unchanged_since_seen(file, name, run)
        if file.suffix.lower() in MADE_FROM_MARKDOWN:
            if data is not None and MASK in content and _shows_a_mask(file, name, self.host):
                raise mask_over_key(name)
            before = "" if data is None else "(all that the document holds now)\n"
            made, notes = from_markdown(content, file, template, self.host, run, abort)
            return within_limit(Edit(file, name, data, made, before, content, notes))
        check_takes_text(file, name)
        if data is None:
            return within_limit(Edit(file, name, None, content.encode(), "", content))
        old = _as_text(name, data)
        seen = MaskedText(name, old.text, self.host.secrets)
        return _text_edit(file, old, seen, [(0, len(seen.text))], content.lstrip("\ufeff"))

    def _edit(
        self,
        path: str,
        old: str,
        new: str,
        replace_all: bool = False,
        encoding: str = "",
        track: bool = False,
        comment: str = "",
        *,
        run: Run | None,
    ) -> Edit:
        file, guessed = resolve_file(self.host.workspace, path)
        name = self.host.workspace.name_of(file)
        if guessed:
            raise ToolError(f"There is no {path}. If you mean {name}, call again with that path.")
        if not old:
            raise ToolError("old is empty. Give the text to replace; to add text, put a nearby line in old and in new.")
        data = content_of(self.host, file, name, run)
        if document_kind(name) == "word":
            old, new = (_without_line_numbers(well_formed(each)) for each in (old, new))
            if MASK in old and _shows_a_mask(file, name, self.host):
                raise mask_over_key(name)
            from longrein.formats.word.editing import edited

            author = author_of(self.host, run)
            done = edited(data, old, new, replace_all, author, track, well_formed(comment).strip())
            before, after = ("".join(f"{pair[side]}\n" for pair in done.pairs) for side in (0, 1))
            notes = [say("is-tracked", author)] if done.is_tracked else []
            return within_limit(Edit(file, name, data, done.data, before, after, notes))
        check_takes_text(file, name)
        if track or comment:
            raise ToolError(f"Only a Word file takes tracked changes and comments, and {name} is none.")
        text = _as_text(name, data, encoding)
        seen = MaskedText(name, text.text, self.host.secrets)
        if seen.hidden_in(old) != old:  # the user has told the model the key
            old, new = seen.hidden_in(old), seen.hidden_in(new)
        spans = _spans(seen.text, old)
        if not spans and re.match(r"\d+\| ", old):  # copied along with the line numbers that files_read shows
            old, new = _without_line_numbers(old), _without_line_numbers(new)
            spans = _spans(seen.text, old) if old else []
        if not spans:
            raise ToolError(
                f"{name} does not hold that text.{_nearest(seen.text, old)} Copy old from the file exactly."
            )
        if len(spans) > 1 and not replace_all:
            lines = ", ".join(str(len(LINE_END.findall(seen.text, 0, start)) + 1) for start, _ in spans[:5])
            raise ToolError(
                f"{name} holds that text {len(spans)} times (lines {lines}). "
                "Put more of its surroundings in old, or pass replace_all=true."
            )
        if len(text.data) + len(spans) * (len(new) - len(old)) > MAX_FILE_BYTES:
            raise ToolError(too_large(name))
        return _text_edit(file, text, seen, spans, well_formed(new))

    def _action(self, plan: Edit, run: Run) -> Action:
        is_new = plan.old is None
        is_free = (is_new or is_own(self.host.workspace, plan.file, run)) and not could_be_run(plan.name, plan.after)
        loses_a_key = plan.after.count(MASK) < plan.before.count(MASK)
        return Action(
            plan.name,
            asks=plan.old != plan.data and not is_free,
            title=say(
                "create-file" if is_new else "change-file-removing-key" if loses_a_key else "change-file", plan.name
            ),
            kind="diff",
            preview=unified_diff(plan.name, plan.before, plan.after),
            grant=f"changes to {plan.file}",
            draft={plan.file: plan.data},
        )


def _text_edit(file: Path, old: TextFile, seen: MaskedText, spans: list[tuple[int, int]], new: str) -> Edit:
    data = old.replaced([seen.replacement(span, new) for span in spans])
    before, after = (seen.hidden_in(each[len(old.mark) :].decode(old.encoding, "replace")) for each in (old.data, data))
    return within_limit(Edit(file, old.name, old.data, data, before, after))


def _shows_a_mask(file: Path, name: str, host: Host) -> bool:
    """Whether a document holds a key."""
    text = text_form(file, name, host.settings.home).read_text("utf-8", "replace")
    return MaskedText(name, text, host.secrets).text != text


def _as_text(name: str, data: bytes, encoding: str = "") -> TextFile:
    if data.startswith(b"%PDF-"):  # one can be plain ASCII
        raise ToolError(f"{name} is not a text file, so it cannot be changed as one.")
    return TextFile.of(name, data, encoding)


def _without_line_numbers(text: str) -> str:
    return re.sub(r"(?m)^\d+\| ?", "", text)


def _spans(text: str, old: str) -> list[tuple[int, int]]:
    any_line_end = r"(?:\r\n|\r(?!\n)|(?<!\r)\n)"
    return [found.span() for found in re.finditer(any_line_end.join(map(re.escape, LINE_END.split(old))), text)]


def _nearest(text: str, old: str) -> str:
    from difflib import get_close_matches

    lines = [line[:300] for line in LINE_END.split(text)[:5000]]
    near = get_close_matches(LINE_END.split(old.strip())[0][:300], lines, 1, 0.4)
    return f" The nearest line is: {well_formed(near[0])!r}." if near else ""
