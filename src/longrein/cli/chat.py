"""The chat, and its slash commands."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from prompt_toolkit import PromptSession
from rich.console import Console
from rich.table import Table
from rich.text import Text

from longrein.cli import turn
from longrein.cli.approval import diff_lines
from longrein.cli.first_run import found_here
from longrein.cli.live_view import show, show_result, watch
from longrein.cli.markdown import rendered
from longrein.cli.mentions import mentioned
from longrein.cli.output import from_home, one_line, printable
from longrein.cli.prompt import make_prompt
from longrein.cli.signals import ctrl_c_calls, ending_signal
from longrein.cli.typist import Typist
from longrein.cli.wiring import build_agent
from longrein.cli.wording import Line, compaction_text, cost_text, counted, tokens_text, undo_lines
from longrein.core.abort import Abort, Aborted
from longrein.core.errors import ConfigError, LongreinError
from longrein.core.ids import new_id
from longrein.core.messages import Usage
from longrein.core.tokens import text_tokens, tools_tokens
from longrein.core.words import say
from longrein.engine import undoing
from longrein.engine.asking import Asked, checked_input
from longrein.engine.result import Result
from longrein.engine.runner import Runner
from longrein.engine.session_diff import session_diff
from longrein.engine.spec import Spec
from longrein.engine.transcript import transcript
from longrein.guards.private_answers import note_export
from longrein.guards.undo.restore import Undo
from longrein.machine.language import spoken
from longrein.machine.settings import HISTORY_FILE, home_folder
from longrein.machine.system import system
from longrein.models.providers import PROVIDERS

_MOST_SESSIONS = 20
_COMMAND = re.compile(r"[/／]([A-Za-z]+)(?:[ \t]+([^\n]*))?")


class Chat:
    def __init__(self, agent: Runner, spec: Spec, session: str | None, attachments: Sequence[str] = ()) -> None:
        self._attachments = attachments  # for the first question
        self._agent, self._spec, self._session = agent, spec, session or new_id()
        self._console = Console(highlight=False)
        self._typist, self._unfinished = Typist(), agent.store.unfinished_run(self._session)
        self._forked_from: list[str] = []
        self._spent: list[tuple[Usage, float | None]] = []
        self._commands: dict[str, tuple[Callable[[str], None], str]] = {
            "/reset": (self._reset, say("chat.reset")),
            "/sessions": (self._sessions, say("chat.sessions")),
            "/diff": (self._diff, say("chat.diff")),
            "/undo": (self._undo, say("chat.undo")),
            "/redo": (self._redo, say("chat.redo")),
            "/fork": (self._fork, say("chat.fork")),
            "/cost": (self._cost, say("chat.cost")),
            "/context": (self._context, say("chat.context")),
            "/compact": (self._compact, say("chat.compact")),
            "/drop": (self._drop, say("chat.drop")),
            "/tools": (self._tools, say("chat.tools")),
            "/save": (self._save, say("chat.save")),
            "/model": (self._model, say("chat.model")),
            "/help": (self._help, say("chat.help")),
            "/quit": (self._quit, say("chat.quit")),
        }

    def run(self) -> None:
        commands = {name: text for name, (_, text) in self._commands.items()}
        prompt = make_prompt(home_folder() / HISTORY_FILE, commands, self._agent.host.workspace, self._models_here)
        self._say(f"Longrein · {self._model_name()} · {from_home(self._agent.host.workspace.root)}", "bold")
        self._say(say("chat.hints"))
        while not ending_signal():
            try:
                self._console.print()
                if run_id := self._unfinished:
                    self._unfinished = None
                    self._say(say("going-on"))
                    self._carry(turn.resumed(self._agent, run_id))
                elif self._typist.waiting:
                    self._say(f"› {(text := self._typist.waiting.popleft())}", "cyan")
                    self._take(text)
                else:
                    draft, self._typist.draft = self._typist.draft, ""
                    if text := prompt.prompt(default=draft).strip():
                        self._take(text)
            except (KeyboardInterrupt, Aborted):
                continue
            except EOFError:
                return
            except LongreinError as error:
                self._say(say("error-line", error), "red")

    def _take(self, text: str) -> None:
        if command := _COMMAND.fullmatch(text):
            name = {"/exit": "/quit", "/clear": "/reset"}.get(name := f"/{command[1].lower()}", name)
            if name not in self._commands:
                raise ConfigError(say("no-such-chat-command", name))
            with system.typing_held():
                self._commands[name][0]((command[2] or "").strip())
        else:
            attachments, self._attachments = [*self._attachments, *mentioned(text, self._agent.host.workspace)], ()
            self._carry(
                turn.started(self._agent, Asked(checked_input(text), attachments, can_answer=True), self._session)
            )

    def _carry(self, begun: turn.Leg) -> None:
        result = turn.carried_through(self._agent, begun, self._watch, may_ask=True)
        show_result(result, self._console)
        self._spent.append((result.usage, result.cost))

    def _watch(self, part: turn.Leg) -> Result:
        with system.typing_held(), self._typist.listening(self._steer):
            return watch(part, self._console, self._typist)

    def _steer(self, line: str) -> bool:
        run_id = None if _COMMAND.fullmatch(line) else self._agent.store.unfinished_run(self._session)
        with suppress(LongreinError):  # a workflow cannot be steered
            return bool(run_id and self._agent.steer(run_id, line))
        return False

    def _diff(self, _: str) -> None:
        abort = Abort()
        with ctrl_c_calls(abort.cancel):
            diff = session_diff(self._agent, self._session, abort)
        for line, style in diff_lines(diff) if diff else [(spoken(say("nothing-changed")), "dim")]:
            self._console.print(Text(line, style), overflow="fold")

    def _undo(self, option: str) -> None:
        if (run_id := self._latest(self._agent.store.changes.latest_standing)) is None:
            raise ConfigError(say("session-has-no-undo"))
        self._show_undo(undoing.undo(self._agent, run_id, _is_forced(option, "undo")))

    def _redo(self, option: str) -> None:
        if (run_id := self._latest(self._agent.store.changes.latest_undone)) is None:
            raise ConfigError(say("session-has-no-redo"))
        self._show_undo(undoing.redo(self._agent, run_id, _is_forced(option, "redo")))

    def _latest(self, run_in: Callable[[str, str], str | None]) -> str | None:
        runs = (run_in(self._agent.folder, session) for session in (self._session, *self._forked_from))
        return next(filter(None, runs), None)

    def _show_undo(self, done: Undo) -> None:
        for line in undo_lines(done):
            self._say(line.text, line.style)

    def _fork(self, _: str) -> None:
        earlier, self._session = self._session, self._agent.fork(self._session)
        self._forked_from.insert(0, earlier)
        self._say(say("now-in-other-session", self._session, earlier))

    def _sessions(self, words: str) -> None:
        runner = self._agent
        found = runner.store.sessions.listed(runner.folder, _MOST_SESSIONS, words, user="")
        if not found:
            raise ConfigError(say("no-session-found"))
        for number, each in enumerate(found, 1):
            when, mark = f"{datetime.fromtimestamp(each.used_at):%m-%d %H:%M}", "*" if each.id == self._session else " "
            line = Text.assemble(
                (f"{number:>3}{mark} ", "cyan"), (when, "dim"), f"  {one_line(each.title or each.text)}"
            )
            self._console.print(line, no_wrap=True, overflow="ellipsis")
        typed = PromptSession[str]().prompt(spoken(say("which-number")) + " ").strip()
        if typed.isdecimal() and 0 < int(typed) <= len(found):
            self._go_to(found[int(typed) - 1].id)
        elif typed:
            raise ConfigError(say("number-out-of-range", len(found)))

    def _go_to(self, session: str) -> None:
        runner, self._session, self._forked_from = self._agent, session, []
        self._say(say("now-in-session", session))
        if unfinished := runner.store.unfinished_run(session):
            self._unfinished = unfinished
        elif latest := runner.store.latest_run(runner.folder, session_id=session):
            state = runner.state_of(latest)
            self._say(f"› {one_line(state.input, 300)}", "cyan")
            self._console.print(rendered(state.answer))

    def _models_here(self) -> list[str]:
        found = [each.model for each in found_here(self._agent.host.settings)]
        return list(dict.fromkeys([*found, "local", "demo", *(f"{name}/" for name in PROVIDERS)]))

    def _reset(self, _: str) -> None:
        self._session, self._forked_from = new_id(), []
        self._say(say("new-session-started"))

    def _cost(self, _: str) -> None:
        known = [cost for _, cost in self._spent if cost is not None]
        cost = cost_text(sum(known))
        if len(known) < len(self._spent):
            cost = f"unknown (at least {cost})" if sum(known) else "unknown (set PRICE_IN and PRICE_OUT)"
        tokens = tokens_text(sum((usage for usage, _ in self._spent), Usage()))
        self._say(f"{say('total-line', tokens)} · {say('cost-amount', cost)}", "")

    def _context(self, _: str) -> None:
        runner = self._agent
        with runner.reading(self._session) as journal:
            request, conversation = runner.next_request(journal), journal.conversation
        window = conversation.window_of(request.model.name, request.model.profile(Abort()).window)
        ratio, summary = conversation.token_ratios.get(request.model.name, 1.0), text_tokens(conversation.summary)
        sizes = {
            "Instructions": text_tokens(request.instructions),
            "Tool definitions": tools_tokens(request.tools),
            "Summary": summary,
            "Messages": sum(m.tokens for m in request.messages if m.role != "tool") - summary,
            "Tool results": sum(m.tokens for m in request.messages if m.role == "tool"),
        }
        used = int(sum(sizes.values()) * ratio)
        share = f" of a window of {window:,} ({used / window:.0%})." if window else "; the window is unknown."
        self._say(f"About {used:,} tokens{share}", "")
        self._table({name: f"{int(size * ratio):>7,}" for name, size in sizes.items()})

    def _compact(self, _: str) -> None:
        abort = Abort()
        with ctrl_c_calls(abort.cancel), self._console.status(say("summarising")):
            event = self._agent.compact(self._session, abort)
        if event:
            self._spent.append((event.usage, event.cost))
        self._say(compaction_text(event) if event else say("nothing-to-compact"))

    def _drop(self, _: str) -> None:
        count = self._agent.drop_results(self._session)
        self._say(f"Hid {counted(count, 'tool-result')} from the model." if count else say("nothing-to-hide"))

    def _tools(self, _: str) -> None:
        self._table({spec.name: spec.description for spec in self._agent.host.tools.specs} or {"none": ""})

    def _save(self, name: str) -> None:
        events = self._agent.store.read(self._session)
        if not events:
            raise ConfigError(say("nothing-to-save"))
        path = Path(name.strip("'\"") or f"longrein-{datetime.now():%Y%m%d-%H%M%S}.md").expanduser()
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(
                    note_export(printable(transcript(self._session, events)), events, self._agent.host.workspace)
                )
        except OSError as error:
            raise ConfigError(say("cannot-save-chat", path, error.strerror)) from error
        self._say(say("saved-to", path.absolute()))

    def _model(self, name: str) -> None:
        if name:
            spec = self._spec.changed(model=name)
            earlier, self._agent, self._spec = self._agent, build_agent(spec), spec
            earlier.close()
        self._say(say("model-line", self._model_name()), "")

    def _help(self, _: str) -> None:
        self._table(
            {name: text for name, (_, text) in self._commands.items()}
            | {"@": say("chat.attach"), "Alt-Enter": say("chat.new-line")}
        )

    def _quit(self, _: str) -> None:
        raise EOFError

    def _model_name(self) -> str:
        name = self._agent.models.first.name
        return "demo (rules, not a language model)" if name == "demo" else name

    def _say(self, text: str, style: str = "dim") -> None:
        show(self._console, Line(one_line(text), style))

    def _table(self, rows: dict[str, str]) -> None:
        table = Table.grid(padding=(0, 2))
        for name, text in rows.items():
            table.add_row(Text(one_line(name), "cyan"), Text(spoken(printable(text.partition("\n")[0]))))
        self._console.print(table)


def _is_forced(option: str, command: str) -> bool:
    if option not in ("", "--force"):
        raise ConfigError(say("undo-usage" if command == "undo" else "redo-usage"))
    return bool(option)
