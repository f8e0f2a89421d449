"""A small model's way to run a command. What the answer says was changed comes from the record that undo keeps."""

from longrein.core.tokens import clip, first_of
from longrein.guards.narrow.answering import not_done
from longrein.guards.narrow.named import likeliest_names
from longrein.host.lenient_json import unfenced
from longrein.host.text import paragraphs
from longrein.tools.desk import Desk, Form, Work

COMMAND = Form(
    "command",
    "Write one shell command that does exactly what is asked and no more. It runs in the folder with these files. "
    "Reply with the command alone, or NONE if nothing is to be run.",
    [
        ("Files: out/a.tmp, out/b.tmp, out/list.txt\n\nRequest: clear the tmp files out of out", "rm out/*.tmp"),
        (
            "Files: 草稿.md, 旧/说明.md\n\nRequest: 把草稿改名叫 终稿.md，放到 归档 里",
            "mkdir -p 归档 && mv 草稿.md 归档/终稿.md",
        ),
        ("Files: a.txt\n\nRequest: thanks a lot", "NONE"),
    ],
    most_tokens=160,
)


def run_command(desk: Desk) -> str | None:
    files = ", ".join(likeliest_names(desk, 25))
    command = unfenced(desk.ask(COMMAND, f"Files: {files}\n\nRequest: {clip(desk.question, 300)}")).strip("`")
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
    changes = [change for event in desk.run.state.changes[-1:] for change in event.changes]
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


WORK = [
    Work(
        "Delete, move or rename files, or run a command",
        ["把 草稿.md 挪到归档文件夹", "Throw away the old tmp files", "run git status"],
        run_command,
        needs=["shell_run"],
        confirmation="Does it ask to delete, move or rename files, or to run a command?",
    ),
    Work(
        "Write and run Python",
        ["Use Python to shuffle 1 to 10"],
        lambda desk: desk.converse(["python_run"]),
        needs=["python_run"],
        confirmation="Does it ask for code to be run?",
    ),
]
