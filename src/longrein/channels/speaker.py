"""One person in one chat. Every step here can be taken again after a crash, and then changes nothing."""

import re
import time
from contextlib import suppress

from msgspec.structs import replace

from longrein.channels.bot import Bot
from longrein.core.bugs import report_bug
from longrein.core.errors import LongreinError, NotFoundError, SessionBusyError, StoreError
from longrein.core.events import ApprovalRequested
from longrein.core.words import say
from longrein.engine.asking import Asked, answer_to, decision_on
from longrein.machine.homes import digest_of
from longrein.machine.text import paragraphs
from longrein.service.delivery.letters import ASKS, HOW_TO_SEND, OpenRequests, Writer
from longrein.service.delivery.senders import ChannelError
from longrein.service.files import keep_upload
from longrein.service.service import Service
from longrein.store.inbox import Received
from longrein.store.log import OPEN
from longrein.store.outbox import Letter

_FOLDER = "inbox"
_FETCH_SECONDS, _HELD_SECONDS = 60, 86400
_INSTRUCTIONS = f"The user is writing in a chat app, and cannot open the workspace. {HOW_TO_SEND}"
_YES, _NO = "y|yes|ok|okay|approve|是|是的|好|好的|可以|同意|批准|确认", "n|no|deny|不|否|不要|不行|不同意|拒绝"
_BARE = re.compile(rf"(?is)/?(?:(?P<yes>{_YES})[.!。！]?|(?:{_NO})(?:[ ,.:，。：]+(?P<reason>.*))?)")
_NUMBERED = re.compile(
    rf"(?is)/?(?:(?P<yes>{_YES})|(?P<answer>answer|回答)|{_NO}) *(?P<id>[a-z0-9]{{8}})(?:\s+(?P<words>.*))?"
)


class Speaker:
    def __init__(self, bot: Bot, service: Service, requests: OpenRequests, owner: str, chat: str, sender: str) -> None:
        self._bot, self._requests, self._owner, self._store = bot, requests, owner, service.store
        self._is_linked = service.store.users.behind(f"{bot.name}:{sender}") == owner
        self._service = service.for_user(owner) if owner and self._is_linked else service
        self._place = f"{bot.kind}:{chat}"
        self._id = digest_of(repr([service.runner.folder, bot.name, bot.id, chat, sender, owner]))
        self._running: Received | None = None
        self._is_at_work = False
        self._held: list[Received] = []  # files that came with no words, and go with the next request

    def deal_with(self, messages: list[Received]) -> bool:
        """Does what can be done about their open messages now. Gives whether to look again soon."""
        if not self._is_linked:
            self._store.inbox.close(*messages)
            return False
        for received in sorted(messages, key=lambda each: not each.run_id):
            try:
                self._deal_with(received)
            except (StoreError, SessionBusyError):
                raise
            except Exception as error:
                if isinstance(error, ChannelError) and error.may_pass and time.time() - received.at < _FETCH_SECONDS:
                    time.sleep(1)
                    return False
                if not isinstance(error, LongreinError):
                    report_bug(f"A message in {self._bot.name}", error, self._service.runner.secrets.redact)
                self._close(received, str(error) if isinstance(error, LongreinError) else say("internal-error"))
        return self._is_at_work

    def _deal_with(self, received: Received) -> None:
        if received.run_id:
            self._follow(received)
            return
        received = self._with_files_saved(received)
        text, saved = received.message.text, received.message.saved
        if not text and saved:
            self._hold(received)
        elif not text:
            self._close(received, say("chat-cannot-read"))
        elif text.lower() in ("/help", "/start", "/帮助"):
            self._close(received, say("chat-help"))
        elif text.lower() in ("/stop", "/停止"):
            if self._running:
                self._service.cancel(self._running.run_id)
            self._close(received, "" if self._running else say("chat-nothing-to-stop"))
        elif text.lower() in ("/new", "/新对话"):
            self._begin_anew(received)
        elif not self._decides(received) and not self._running:
            self._start(received)

    def _follow(self, received: Received) -> None:
        run_id, runner = received.run_id, self._service.runner
        status = self._store.status_of(run_id)
        if status == "waiting" and (request := self._requests.new_in(runner, run_id)):
            self._post(received, f"{ASKS}{request.id}", self._writer(received).asking(run_id, request))
        if status in OPEN:
            self._running, self._is_at_work = received, status != "waiting"
            return
        if status:  # or else its session has been deleted
            self._post(received, "answer", self._writer(received).answer(run_id))
        self._requests.forget(run_id)
        self._close(received)

    def _with_files_saved(self, received: Received) -> Received:
        """Fetches them at once, even while a run goes on, since a link may last only minutes."""
        while (message := received.message).files:
            try:
                file = self._bot.fetch(message.files[0])
            except ChannelError as error:
                raise ChannelError(say("chat-file-not-fetched", error), error.may_pass) from None
            name = re.split(r"[/\\]", "".join(filter(str.isprintable, file.name)))[-1].strip(". ") or "file"
            path = keep_upload(self._service.runner.host.workspace, f"{_FOLDER}/{name}", file.data)
            saved = (*message.saved, self._service.runner.host.workspace.name_of(path))
            received = replace(received, message=replace(message, files=message.files[1:], saved=saved))
            self._store.inbox.update(received)
        return received

    def _hold(self, received: Received) -> None:
        if time.time() - received.at > _HELD_SECONDS:
            self._close(received)
            return
        self._held.append(received)
        if not self._store.outbox.about(self._about(received)):
            notice = say("chat-file-saved", ", ".join(received.message.saved))
            self._post(received, "saved", self._writer(received).notice(notice))

    def _begin_anew(self, received: Received) -> None:
        if not self._running:
            self._new_session(received)
            self._store.inbox.close(*self._held)
            self._held = []
            self._close(received, say("chat-is-new"))
        elif self._store.status_of(self._running.run_id) == "waiting":
            self._service.cancel(self._running.run_id)

    def _new_session(self, received: Received) -> str:
        session = self._service.new_session(f"chat-{self._about(received)}")
        self._store.places.add(session, [self._place], speaker=self._id)
        return session

    def _start(self, received: Received) -> None:
        if held := self._held:
            names = dict.fromkeys(name for each in (*held, received) for name in each.message.saved)
            self._store.inbox.update(received := replace(received, message=replace(received.message, saved=(*names,))))
            self._store.inbox.close(*held)
            self._held = []
        session = self._store.places.session_of(self._id) or self._new_session(received)
        files = [self._service.runner.host.workspace.locate(name) for name in received.message.saved]
        text = re.sub(r"^/ask\s+", "", received.message.text)
        asked = Asked(text, files, key=self._about(received), instructions=_INSTRUCTIONS, can_answer=True)
        self._running = replace(received, run_id=self._service.start(session, asked))
        self._store.inbox.update(self._running)
        self._is_at_work = True

    def _decides(self, received: Received) -> bool:
        """Takes it as an answer to an approval or a question, if it is one."""
        said = _NUMBERED.fullmatch(received.message.text)
        if not (said and self._run_asking(said["id"].lower())):
            if not (numbered := self._with_its_number(received)):
                return False
            # Stored so, or after a crash a "yes" could be taken for an answer to the next approval.
            self._store.inbox.update(replace(received, message=replace(received.message, text=numbered)))
            said = _NUMBERED.fullmatch(numbered)
            assert said
        request_id, words = said["id"].lower(), said["words"] or ""
        if said["answer"]:
            self._service.decide(answer_to(request_id, words))
        else:
            self._service.decide(
                decision_on(request_id, "approve" if said["yes"] and not words else "deny", reason=words)
            )
        self._close(received)
        return True

    def _with_its_number(self, received: Received) -> str:
        """The message as an answer to what they were last asked here. Nothing that was sent before that is one."""
        text, own = received.message.text, self._running and self._about(self._running)
        for index, parcel in enumerate(self._store.outbox.latest(self._place, self._owner, before=received.at)):
            is_meant = parcel.name.startswith(ASKS) and (index == 0 or parcel.about == own)
            if not (request := is_meant and self._open_request(parcel.name.removeprefix(ASKS))):
                continue
            if request.kind == "question":
                return f"answer {request.id} {text}"
            if bare := _BARE.fullmatch(text):
                return f"yes {request.id}" if bare["yes"] else f"no {request.id} {bare['reason'] or ''}".strip()
            if parcel.about == own:  # they want something else, which the model is to hear
                return f"no {request.id} {text}"
        return ""

    def _open_request(self, request_id: str) -> ApprovalRequested | None:
        if not (run_id := self._run_asking(request_id)) or self._store.decisions.on(request_id):
            return None
        return next((each for each in self._service.runner.state_of(run_id).undecided if each.id == request_id), None)

    def _run_asking(self, request_id: str) -> str:
        with suppress(NotFoundError):
            return self._store.run_asking(request_id)
        return ""

    def _close(self, received: Received, notice: str = "") -> None:
        if notice:
            self._post(received, "notice", self._writer(received).notice(notice))
        self._store.inbox.close(received)
        self._is_at_work = True

    def _post(self, received: Received, name: str, letter: Letter) -> None:
        if received.message.is_in_group and received.run_id:  # where several people may be waiting
            request = " ".join(self._store.start_of(received.run_id).input[:200].split())
            letter = replace(letter, text=paragraphs(f"> {request[:60]}{'…' * (len(request) > 60)}", letter.text))
        self._service.courier.post(self._owner, self._about(received), name, self._place, letter)

    def _writer(self, received: Received) -> Writer:
        """Writes in the language of the message or, where that has no words of its own, of their last request."""
        text = received.message.text
        if (not text or text.startswith("/")) and (session := self._store.places.session_of(self._id)):
            text = self._store.sessions.title_of(session)
        return Writer.answering(self._service.runner, f"{text} {' '.join(received.message.saved)}")

    def _about(self, received: Received) -> str:
        return digest_of(f"{received.bot} {received.message.id}")
