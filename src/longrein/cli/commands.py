"""The tree of commands. Each one's module is imported only when it runs, so that start-up is quick."""

import json
import logging
import pkgutil
import re
from functools import cache
from pathlib import Path
from typing import Any, cast

import click

UNNAMED = ""  # the command of a group that takes whatever names no other: a question, or a suite
CHINESE_HELP = Path(__file__).with_name("help.zh.json")
_HELP = ("-h", "--help")

COMMANDS = {
    "resume": ("run_commands:resume", "Go on with a run that was cut off"),
    "approve": ("run_commands:approve", "Let a call that is waiting run"),
    "deny": ("run_commands:deny", "Refuse a call that is waiting"),
    "answer": ("run_commands:answer", "Answer a question that a run is waiting on"),
    "undo": ("run_commands:undo", "Put back the files that a run changed"),
    "redo": ("run_commands:redo", "Take an undo back"),
    "trace": ("trace_command:trace", "Show every step of a run, with its time and cost"),
    "serve": ("serve_command:serve", "Run the HTTP service and the web console"),
    "users": ("users_command:users", "Issue and revoke tokens for the service's users"),
    "sessions": ("sessions_command:sessions", "List, search, export or delete sessions"),
    "extract": ("extract_command:extract", "Copy the same fields from every file into a table"),
    "index": ("index_command:index", "Read the documents ahead, and list what cannot be read"),
    "memory": ("memory_command:memory", "List, add, search or forget notes"),
    "digest": ("digest_command:digest", "Write a report of what is new in feeds, pages and files"),
    "tool": ("tool_command:tool", "Run one tool by hand"),
    "eval": ("eval_command:evaluate", "Score a model on a suite of cases"),
    "worker": ("fleet_commands:worker", "Advance runs, on one of several machines"),
    "schedule": ("schedule_command:schedule", "Have a prompt run at set times, and its result delivered"),
    "mcp": ("mcp_command:mcp", "Offer search, reading, SQL and extraction to another agent"),
    "adopt": ("adopt_command:adopt", "Take over what was stored before this folder was renamed"),
    "copy-store": ("fleet_commands:copy", "Move your data to PostgreSQL"),
    "model": ("model_command:model", "Download, list, stop or remove local models"),
    "trust": ("trust_command:trust", "Agree to the model's server that this folder's .env names"),
    "doctor": ("doctor:doctor", "Check the model and the set-up"),
}


@cache
def _chinese_help() -> dict[str, str]:
    return dict(json.loads(CHINESE_HELP.read_bytes()))


def translated(english: str, *ids: str) -> str:
    """Help in the locale's language. An id is a command's path, that and an option, or an option alone."""
    from longrein.machine.language import speaks_chinese

    chinese = _chinese_help() if speaks_chinese() else {}
    return next(filter(None, (chinese.get(" ".join(each.split())) for each in ids)), english)


class Command(click.Command):
    """A command whose help is in the locale's language, and that prints Longrein's warnings."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.context_settings = {"help_option_names": _HELP, "max_content_width": 100}

    def invoke(self, ctx: click.Context) -> Any:
        from longrein.cli.output import warnings

        logging.getLogger("longrein").addHandler(warnings)
        return super().invoke(ctx)

    def get_help(self, ctx: click.Context) -> str:
        from longrein.machine.language import spoken

        self.help = translated(self.help or "", ctx.command_path)
        for option in self.get_params(ctx):
            if isinstance(option, click.Option):
                option.help = translated(
                    spoken(option.help or ""), f"{ctx.command_path} {option.opts[-1]}", option.opts[-1]
                )
        return re.sub(r"(?m)^[A-Z][a-z ]+:", lambda heading: spoken(heading[0]), super().get_help(ctx))

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage(ctx.command_path.strip(), " ".join(self.collect_usage_pieces(ctx)))

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if ctx.parent and ctx.info_name == UNNAMED:
            cast(Group, ctx.parent.command).format_commands(ctx.parent, formatter)


class Group(click.Group, Command):
    """A group in which a command's options may come before its name. With no name, `list` or the unnamed one runs."""

    command_class = Command

    def summaries(self) -> dict[str, str]:
        return {name: each.get_short_help_str(100) for name, each in self.commands.items() if name != UNNAMED}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows = [(name, translated(text, f"{ctx.command_path} {name}")) for name, text in self.summaries().items()]
        with formatter.section("Commands"):
            formatter.write_dl([(name, text.partition("。")[0]) for name, text in rows])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at, names = self._first_word(ctx, args), self.summaries()
        if at is not None and (args[at] in names or UNNAMED not in self.commands):
            return super().parse_args(ctx, [args[at], *args[:at], *args[at + 1 :]])
        if UNNAMED not in self.commands:
            return super().parse_args(ctx, ["--help"] if set(args) & set(_HELP) else ["list", *args])
        if at is not None and not ctx.parent and args[at].isascii() and args[at].isalpha():
            from difflib import get_close_matches

            for name in get_close_matches(args[at], names, 1, 0.8):
                click.echo(f"Taking this as a question. For the command, write: longrein {name}", err=True)
        return super().parse_args(ctx, [UNNAMED, *args])

    def _first_word(self, ctx: click.Context, args: list[str]) -> int | None:
        """Where the first argument is that is neither an option nor an option's value."""
        options = [each for command in self.commands.values() for each in command.params]
        with_values = {
            name for each in options if isinstance(each, click.Option) and not each.is_flag for name in each.opts
        }
        index = 0
        while index < len(args) and (ctx.parent or args[index] != "--"):  # at the top, a question follows that
            if not args[index].startswith("-"):
                return index
            index += 2 if args[index] in with_values else 1
        return None


class Root(Group):
    def summaries(self) -> dict[str, str]:
        return {name: summary for name, (_, summary) in COMMANDS.items()}

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return super().get_command(ctx, cmd_name)
        return cast(click.Command, pkgutil.resolve_name(f"longrein.cli.{COMMANDS[cmd_name][0]}"))
