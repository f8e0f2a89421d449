"""Listing, reading, searching and changing the workspace's files."""

from functools import partial
from typing import Any

from longrein.kits.files.editing import Editing
from longrein.kits.files.moving import Moving
from longrein.kits.files.reading import Files
from longrein.kits.files.searching import Searching
from longrein.tools.edits import AUTHOR
from longrein.tools.kit import Host, Kit, rule_for
from longrein.tools.tool import Tool
from longrein.tools.traits import always


def _tools(host: Host) -> list[Tool[..., Any]]:
    files, editing, moving = Files(host), Editing(host), Moving(host)
    reading = partial(Tool, read_only=True, sees_workspace=True)
    changing = partial(Tool, changes_workspace=editing.target, tells_changes=always, sees_workspace=True)
    tidying = partial(
        changing, changes_workspace=moving.reach, action=moving.action, is_relevant=host.workspace.has_files
    )
    return [
        reading(files.files_list),
        reading(files.files_read, action=files.read_action, in_python={"documents": f"{__name__}.texts:Texts"}),
        reading(Searching(host).files_search),
        changing(editing.files_write, action=editing.write_action),
        changing(editing.files_edit, action=editing.edit_action),
        tidying(moving.files_move),
        tidying(moving.files_remove),
    ]


_RULE = "The user's files are in your workspace, and you can read them with files_read."
kit = Kit("files", tools=_tools, sections=[rule_for("files_read", _RULE)], settings=[AUTHOR])
