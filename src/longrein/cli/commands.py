"""Where each command is. Its module is imported only when it runs, so that start-up is quick."""

import pkgutil
import re
from typing import cast

import click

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
    "index": ("index_command:index", "Read the documents ahead, and list what cannot be read"),
    "memory": ("memory_command:notes_command", "List, add, search or forget notes"),
    "digest": ("digest_command:digest", "Write a report of what is new in feeds, pages and files"),
    "tool": ("tool_command:tool", "Run one tool by hand"),
    "eval": ("eval_command:evaluate", "Score a model on a suite of cases"),
    "worker": ("fleet_commands:worker", "Advance runs, on one of several machines"),
    "schedule": ("schedule_command:schedule", "Have the service run a prompt at set times"),
    "adopt": ("adopt_command:adopt", "Take over what was stored before this folder was renamed"),
    "copy-store": ("fleet_commands:copy", "Move your data to PostgreSQL"),
    "model": ("model_command:model", "Download, list, stop or remove local models"),
    "trust": ("trust_command:trust", "Agree to the model's server that this folder's .env names"),
    "doctor": ("doctor:doctor", "Check the model and the set-up"),
}


def command_named(name: str) -> click.Command:
    return cast(click.Command, pkgutil.resolve_name(f"longrein.cli.{COMMANDS[name][0]}"))


class Command(click.Command):
    """Its help is in the locale's language."""

    def get_help(self, ctx: click.Context) -> str:
        from longrein.host.language import spoken

        self.help = spoken(" ".join((self.help or "").split()))
        for option in self.get_params(ctx):
            if isinstance(option, click.Option):
                option.help = spoken(option.help or "")
        return re.sub(r"(?m)^[A-Z][a-z ]+:", lambda heading: spoken(heading[0]), super().get_help(ctx))


class Overview(Command):
    """A command whose help lists the others."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from longrein.host.language import spoken

        with formatter.section("Other commands"):
            formatter.write_dl([(f"longrein {name}", spoken(summary)) for name, (_, summary) in COMMANDS.items()])
