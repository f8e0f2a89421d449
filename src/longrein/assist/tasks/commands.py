"""A small model's way to run a command. What the answer says was changed comes from the record that undo keeps."""

from typing import NoReturn

from longrein.assist.checks.answers import not_done
from longrein.assist.desk import Desk
from longrein.assist.evidence.file_names import likeliest_names
from longrein.assist.evidence.passages import look
from longrein.assist.prompts import FORMS
from longrein.core.tokens import clip, first_of
from longrein.machine.lenient_json import unfenced
from longrein.machine.system import system
from longrein.machine.text import paragraphs


def run_command(desk: Desk) -> str | None:
    look(desk)
    recent = [name for turn in desk.turns for name in turn.files]
    matched = [match.passage.path for match in desk.matches[:2]]
    files = ", ".join(dict.fromkeys([*matched, *recent, *likeliest_names(desk, 12)]))
    text = paragraphs(f"Files: {files}", f"{desk.requested()}\n({desk.gist})")
    form = FORMS["windows command"] if system.SHELL == "cmd.exe" else FORMS["command"]
    command = unfenced(desk.ask(form, text, None)).strip("`")
    if not command or command.upper() == "NONE":
        return None
    result = desk.call("shell_run", command=command)
    if result.data.get("needs_outside"):
        result = desk.call("shell_run", command=command, outside=True)
    if result.outcome != "ok":
        return not_done(desk, result)
    lines = [desk.words(f"Ran `{command}`.", f"已运行 `{command}`。")]
    if code := result.data.get("exit_code"):
        lines = [desk.words(f"`{command}` failed, with exit code {code}.", f"`{command}` 运行失败，退出码 {code}。")]
    state = desk.run.state
    changes = [change for event in state.changes if event.call_id == list(state.calls)[-1] for change in event.changes]
    groups = {
        desk.words("Removed: ", "删除了："): [each.path for each in changes if each.after is None],
        desk.words("Made: ", "新建了："): [each.path for each in changes if each.before is None],
        desk.words("Changed: ", "修改了："): [each.path for each in changes if each.before and each.after],
    }
    lines += [verb + first_of(paths, 10) for verb, paths in groups.items() if paths]
    if not changes:
        lines.append(desk.words("No file was changed.", "没有文件被改动。"))
    output = clip(result.data.get("output", ""), 400).strip()
    return paragraphs("\n".join(lines), output and f"```\n{output}\n```")


def run_python(desk: Desk) -> NoReturn:
    desk.converse(["python_run"])
