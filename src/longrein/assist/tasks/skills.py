"""Following one of the user's skills."""

from typing import NoReturn

from msgspec.structs import replace

from longrein.assist.desk import Desk
from longrein.assist.prompts import Task
from longrein.kits.guidance.skills import Skills

_MOST_OFFERED = 12


def skill_tasks(desk: Desk, pattern: Task) -> list[Task]:
    """A task for each skill, with its description as the example."""
    return [
        replace(
            pattern,
            name=f"skill {name}",
            label=pattern.label.format(name),
            arguments=(name,),
            examples=(skill.description[:150],),
        )
        for name, skill in list(Skills(desk.workspace).found().items())[:_MOST_OFFERED]
    ]


def follow(desk: Desk, name: str) -> NoReturn:
    desk.call("skill_read", name=name)
    desk.converse(["skill_read", "files_read", "files_write", "calculate", "shell_run"])
