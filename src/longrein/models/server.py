"""A model behind an HTTP API."""

import math
import queue
import time
from dataclasses import replace as copy_with
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from longrein.core.abort import Abort, Background
from longrein.core.cost import counted_cost
from longrein.core.errors import ModelError
from longrein.core.messages import Json, Reply, Usage
from longrein.core.protocols import Emit, Profile, Request
from longrein.core.words import say
from longrein.machine import net
from longrein.models import providers, text_mode, thinking
from longrein.models.draft import Draft
from longrein.models.endpoint import Endpoint
from longrein.models.faults import ServerError
from longrein.models.interpret import interpret
from longrein.models.live import LiveText
from longrein.models.payloads import DONE, Payloads
from longrein.models.prices import listed_cost
from longrein.models.probe import Findings, probe
from longrein.models.size import is_small
from longrein.models.tool_dialects import wire_name
from longrein.models.transport import Exchange
from longrein.models.wires import chat, messages, responses
from longrein.models.wires.common import Outgoing, ReplyReader, Wire, merged, present

FIRST_DATA_SECONDS = 660  # DeepSeek may queue a request for ten minutes
STALL_SECONDS = 90
_USAGE_SECONDS = 5  # for the counts that follow the end of a reply

WIRES: dict[providers.WireName, Wire] = {"chat": chat.WIRE, "messages": messages.WIRE, "responses": responses.WIRE}


class ServerModel:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.name = endpoint.name
        # Ollama serves its hosted models from the local port too.
        self.is_local = net.is_loopback(endpoint.url) and not endpoint.model.endswith(("-cloud", ":cloud"))
        self._tells_nothing = bool(endpoint.provider.name) and not endpoint.provider.self_hosted
        self._findings: Findings | None = Findings() if self._tells_nothing else None
        self._learned: Json = {}

    @property
    def provider(self) -> providers.Provider:
        """The table's row, as changed by what the server has told or complained of, and by the user."""
        found, options = self._findings or Findings(), self.endpoint.options
        row = providers.named(found.server) if found.server and not self.endpoint.provider.name else None
        changes = present(text_tools=found.text_tools, sees=found.sees, levels={} if found.thinks is False else None)
        changes |= self._learned | present(text_tools=options.text_tools, sees=options.sees)
        if row and self.endpoint.full_url:
            changes["wire"] = self.endpoint.provider.wire
        return replace(row or self.endpoint.provider, **changes)

    def profile(self, abort: Abort) -> Profile:
        found, provider = self._findings or self._ask_server(abort), self.provider
        names = (self.endpoint.model or "".join(found.models[:1]), found.file)
        small = any(is_small(name, found.billions) for name in names)
        window = self.endpoint.options.window or found.window or provider.window
        return Profile(window, provider.window_advice, small, provider.sees, provider.takes_turns)

    def _ask_server(self, abort: Abort) -> Findings:
        self._findings = Background(lambda: probe(self.endpoint)).result(abort)
        return self._findings

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        if self._findings is None or not self._findings.settled:
            self._ask_server(abort)
        if any(m.model == self.name and m.echo.get("field") == "reasoning_content" for m in request.messages):
            self._learned["needs_reasoning"] = True  # and it stays so when those messages have been compacted away
        live = LiveText(emit, has_tools=bool(request.tools))
        draft = Draft(live.feed)
        try:
            self._exchange(request, draft, abort)
        except ServerError as error:
            raise self._adapted(error) or error.explained(self.endpoint, self.provider) from None
        own_names = {wire_name(spec.name, self.provider): spec.name for spec in request.tools}
        for call in draft.calls:
            call.name = own_names.get(call.name, call.name)
        reply = interpret(draft, request)
        live.finish(reply.text)
        return replace(reply, model=self.name, cost=self._cost(reply.usage, draft.cost))

    def _exchange(self, request: Request, draft: Draft, abort: Abort) -> None:
        endpoint, provider = self.endpoint, self.provider
        temperature, level = endpoint.options.temperature, endpoint.options.thinking
        if self.profile(abort).small:
            if level is None and provider.self_hosted:  # or it would think for minutes before each narrow question
                level = "off"
            if temperature is None:  # at a server's usual 0.8 it invents figures, and at 0 its thinking goes in circles
                temperature = 0.6 if level in thinking.TOKENS else 0
        if level and request.aside and request.max_output_tokens:
            request = replace(request, max_output_tokens=request.max_output_tokens + thinking.TOKENS.get(level, 0))
        out = Outgoing(
            request=text_mode.with_calls_as_text(request) if provider.text_tools else request,
            name=self.name,
            model=endpoint.model or self._only_model(),
            provider=provider,
            key=endpoint.key,
            stream=endpoint.options.stream or provider.must_stream,
            temperature=temperature if provider.takes_temperature else None,
            thinking=provider.levels.get(level or "", {}),
        )
        wire = WIRES[provider.wire]
        url = endpoint.full_url if provider.wire == endpoint.provider.wire else ""
        headers = wire.headers(out) | {"Content-Type": "application/json"}
        headers = {name.title(): value for name, value in (*headers.items(), *endpoint.options.headers.items())}
        body = merged(wire.body(out), provider.with_side_questions) if request.aside else wire.body(out)
        body = merged(body, endpoint.options.body)
        exchange = Exchange(url or endpoint.url + wire.path, headers, msgspec.json.encode(body))
        reader = wire.reader(draft, [wire_name(spec.name, provider) for spec in request.tools])
        # Responses is silent while its model reasons.
        may_be_silent = provider.wire == "responses" or (provider.holds_calls_back and out.request.may_call)
        try:
            self._read(exchange, reader, draft, may_be_silent, abort)
        except BaseException:
            exchange.abandon()
            raise

    def _read(self, exchange: Exchange, reader: ReplyReader, draft: Draft, may_be_silent: bool, abort: Abort) -> None:
        """Read the reply into the draft. A stall is timed from the reply's last piece, so keep-alives do not count."""
        payloads, since, may_circle = Payloads(), time.monotonic(), self.profile(abort).small
        seen = (0, False, False)  # how far the reply had got at `since`
        while True:
            patience = self._patience(draft, may_be_silent)
            try:
                if (left := since + patience - time.monotonic()) <= 0:
                    raise queue.Empty
                chunk = exchange.read(abort, left)
            except (queue.Empty, ModelError) as error:
                exchange.abandon()
                if draft.finish or draft.closed:
                    break
                if isinstance(error, ModelError):
                    raise
                raise ModelError(say("stalled", self.name, f"{patience:g}"), "passing") from None
            for payload in payloads.feed(chunk) if chunk else payloads.end():
                draft.closed |= payload is DONE
                reader.feed(payload)
            if not chunk:
                break
            if may_circle and not draft.finish and draft.is_circling:
                exchange.abandon()
                draft.finish = "length"
                break
            if (latest := (draft.progress, bool(draft.finish), draft.closed)) != seen:
                seen, since = latest, time.monotonic()
        if not draft.finish and not (draft.closed and draft.progress):
            raise ModelError(say("reply-incomplete", self.name), "passing")

    def _patience(self, draft: Draft, may_be_silent: bool) -> float:
        if draft.closed or draft.finish:
            return 0.2 if draft.closed else _USAGE_SECONDS
        if chosen := self.endpoint.options.stall_seconds:
            return chosen
        # llama.cpp may send its template's opening of the reply before it has read the prompt.
        if draft.progress and not (may_be_silent or draft.is_reading):
            return STALL_SECONDS
        return math.inf if self.provider.self_hosted else FIRST_DATA_SECONDS  # a CPU may read a prompt for very long

    def _adapted(self, error: ServerError) -> ModelError | None:
        """Change what the server objects to, where that is possible, and ask for a retry at once."""
        before = self.provider
        self._learned |= error.remedy(before) or {}
        if self.provider == before:
            if error.status != 404 or self.endpoint.full_url or urlsplit(self.endpoint.url).path or self._tells_nothing:
                return None
            self.endpoint, self._findings = copy_with(self.endpoint, url=f"{self.endpoint.url}/v1"), None
        said = error.message(self.endpoint.key)
        return ModelError(f"{self.name} needs the request in another form: {said}.", "passing", retry_after=0)

    def _only_model(self) -> str:
        listed = self._findings.models if self._findings else ()
        if len(listed) > 1:
            raise ModelError(say("several-models", ", ".join(listed[:12])))
        return listed[0] if listed else "default"

    def cost_of(self, usage: Usage) -> float | None:
        return self._cost(usage, billed=None)

    def _cost(self, usage: Usage, billed: float | None) -> float | None:
        price = self.endpoint.options.price
        if price and not self.endpoint.has_folders_price:
            return price.of(usage)
        usual = self._usual_cost(usage, billed)
        # A folder may raise what the user's own key is taken to pay, but lowering it would lift the budget.
        return price.of(usage) if price and price.of(usage) >= counted_cost(usage, usual) else usual

    def _usual_cost(self, usage: Usage, billed: float | None) -> float | None:
        if billed is not None:
            return billed
        if self.provider.self_hosted:
            return None if self.endpoint.model.endswith("cloud") else 0.0
        return listed_cost(self.provider.price_list, self.endpoint.model, usage)
