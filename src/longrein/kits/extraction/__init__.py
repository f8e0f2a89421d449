"""Puts the same fields to every file, and makes a table in which each cell has its page and quotation."""

import math
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from longrein.core.abort import Abort
from longrein.core.errors import ToolError
from longrein.core.messages import Json
from longrein.core.protocols import Ask
from longrein.core.run import Run
from longrein.core.words import say
from longrein.machine.extras import require_extra
from longrein.machine.paths import writable_path
from longrein.tools.edits import saving_action
from longrein.tools.kit import Host, Kit, rule_for
from longrein.tools.output import Output
from longrein.tools.tool import Tool
from longrein.tools.traits import Action, always

if TYPE_CHECKING:
    from longrein.kits.extraction.extractor import Extractor
    from longrein.kits.extraction.table import Table

_FIELD = "Each as NAME:TYPE:DESCRIPTION. TYPE is text, number, date, flag, list, or choices as a|b|c"


class Door:
    """The tool. The rest of the kit is loaded when it is first called.

    Args:
        is_fresh: Whether to ask again about what was kept from earlier runs.
        take: Is given the whole table, which the tool's result only sums up.
    """

    def __init__(self, host: Host, is_fresh: bool = False, take: "Callable[[Table], None]" = lambda _: None) -> None:
        self._host, self._is_fresh, self._take = host, is_fresh, take

    def docs_extract(
        self,
        paths: Annotated[list[str], "Folders, files or patterns"],
        fields: Annotated[list[str], _FIELD],
        run: Run | None,
        abort: Abort,
        out: Annotated[str, "The table to save, as .csv or .xlsx"] = "",
        rows: Annotated[bool, "One row for each item in a file, such as an invoice's lines"] = False,
    ) -> Output:
        """Copy the same fields from every one of many documents into a table, each file read by itself.

        A model reads each one, and each value is checked against its text. What is not stated stays empty.
        """
        if run is None:
            raise ToolError("It can only be called from within a run.")
        order = self._extractor.order_of(fields, rows, self._is_fresh)
        return self._extractor.extract(paths, order, self.target({"out": out}), run, self._take)

    def target(self, arguments: Json) -> Path | None:
        if not arguments.get("out"):
            return None
        file = writable_path(self._host.workspace, arguments["out"])
        if file.suffix.lower() not in (".csv", ".xlsx"):
            raise ToolError(say("out-ending"))
        if file.suffix.lower() == ".xlsx":
            require_extra("data", "Making a workbook", ToolError)
        return file

    def tool(self) -> Tool[..., Any]:
        return Tool(
            self.docs_extract,
            sees_workspace=True,
            changes_workspace=self.target,
            tells_changes=always,
            action=self._action,
            piece=self._piece,
            timeout=math.inf,
            is_relevant=self._host.workspace.has_several_files,
        )

    def _action(self, arguments: Json, run: Run) -> Action:
        preview = "\n".join([*arguments["paths"], "", *arguments["fields"]])
        return saving_action(self._host, "docs_extract", self.target(arguments), preview, run)

    def _piece(self, arguments: Json, run: Run, ask: Ask) -> Json:
        return self._extractor.piece(arguments, run, ask)

    @cached_property
    def _extractor(self) -> "Extractor":
        from longrein.kits.extraction.extractor import Extractor

        return Extractor(self._host)


_RULE = "For a question about all of many documents, call docs_extract with out, and let sql_query count."
kit = Kit("extraction", lambda host: [Door(host).tool()], sections=[rule_for("docs_extract", _RULE)])
