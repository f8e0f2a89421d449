"""A model behind an HTTP API."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace as copy_with
from functools import cache, partial
from pathlib import PureWindowsPath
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
from longrein.models.deliberation import by_its_switch, in_own_tags, never
from longrein.models.draft import Draft
from longrein.models.endpoint import Endpoint
from longrein.models.faults import ServerError
from longrein.models.interpret import THINK_OPEN, interpret
from longrein.models.live import LiveText
from longrein.models.prices import listed_cost
from longrein.models.probe import Findings, probe
from longrein.models.reading import Reading, posted
from longrein.models.size import is_small
from longrein.models.thinking import Level
from longrein.models.tool_dialects import wire_name
from longrein.models.wires import chat, messages, responses
from longrein.models.wires.common import Outgoing, Wire, bearer, merged, present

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
        self._known: tuple[object, providers.Provider] | None = None

    @property
    def provider(self) -> providers.Provider:
        """The table's row, as changed by what the server has told or complained of, and by the user."""
        facts = (self._findings, self.endpoint, dict(self._learned))
        if not self._known or self._known[0] != facts:  # a step asks for it dozens of times
            self._known = facts, self._changed_row()
        return self._known[1]

    def _changed_row(self) -> providers.Provider:
        found, options = self._findings or Findings(), self.endpoint.options
        row = providers.named(found.server) if found.server and not self.endpoint.provider.name else None
        changes = present(text_tools=found.text_tools, sees=found.sees, levels={} if found.thinks is False else None)
        changes |= self._learned | present(text_tools=options.text_tools, sees=options.sees)
        if row and self.endpoint.full_url:
            changes["wire"] = self.endpoint.provider.wire
        return replace(row or self.endpoint.provider, **changes)

    def profile(self, abort: Abort) -> Profile:
        found, provider = self._findings or self._ask_server(abort), self.provider
        small = _is_small(self.endpoint.model or "".join(found.models[:1]), found.file, found.billions)
        window = self.endpoint.options.window or found.window or provider.window
        return Profile(window, provider.window_advice, small, provider.sees, provider.takes_turns)

    def _ask_server(self, abort: Abort) -> Findings:
        self._findings = Background(lambda: probe(self.endpoint)).result(abort)
        return self._findings

    def complete(self, request: Request, emit: Emit, abort: Abort) -> Reply:
        if self._findings is None or not self._findings.settled:
            self._ask_server(abort)
        if any(m.model == self.name and m.echo.get("field") == "reasoning_content" for m in request.messages if m.echo):
            self._learned["needs_reasoning"] = True  # and it stays so when those messages have been compacted away
        live = LiveText(emit, has_tools=bool(request.tools))
        draft = Draft(live.feed)
        try:
            draft = self._drafted(request, draft, abort)
        except ServerError as error:
            raise self._adapted(error) or error.explained(self.endpoint, self.provider) from None
        own_names = {wire_name(spec.name, self.provider): spec.name for spec in request.tools}
        for call in draft.calls:
            call.name = own_names.get(call.name, call.name)
        reply = interpret(draft, request)
        live.finish(reply.text)
        return replace(reply, model=self.name, cost=self._cost(reply.usage, draft.cost))

    def read_only(self, request: Request, emit: Emit, abort: Abort) -> None:
        """Has the server read the request, as it would for a reply, and write next to nothing."""
        level: Level = "low" if self.thinks_about(request, abort) else "off"
        out = self._outgoing(replace(request, max_output_tokens=1, schema=None), level, abort)
        with suppress(ServerError):  # the request that follows will name what is wrong
            self._send(out, Draft(emit), abort, never)

    def thinks_about(self, request: Request, abort: Abort) -> bool:
        """Whether this is a small model that is to think before it answers, for a bounded time."""
        level = self.endpoint.options.thinking
        is_wanted = level is not None if request.thinks is None else request.thinks
        return is_wanted and level != "off" and self.profile(abort).small

    def _drafted(self, request: Request, draft: Draft, abort: Abort) -> Draft:
        options, provider, found = self.endpoint.options, self.provider, self._findings or Findings()
        is_plain = (provider.text_tools or not request.tools) and not any(each.pictures for each in request.messages)
        if self.thinks_about(request, abort):
            level = options.thinking or "low"
            seconds = min(options.thinking_seconds or thinking.SECONDS[level], abort.seconds_left / 2)
            if found.has_think_tag and is_plain:
                return in_own_tags(self, request, seconds, draft, abort)
            return by_its_switch(self, request, level, seconds, draft, abort)
        if provider.always_thinks and found.has_think_tag and is_plain:
            return in_own_tags(self, request, 0, draft, abort)
        # Left to itself, a small model would think for minutes before each quick question.
        is_quick = self.profile(abort).small and (provider.self_hosted or bool(request.aside))
        self.chat(request, "off" if is_quick else options.thinking, draft, abort, never)
        # A thought that the template has opened looks like prose until it is closed. Only llama.cpp sets it apart.
        may_be_unmarked = found.thinks is None and found.server != "llamacpp"
        has_thought = found.thinks or may_be_unmarked or draft.reasoning or THINK_OPEN.match("".join(draft.text))
        if is_quick and request.aside and draft.finish == "length" and has_thought and not provider.always_thinks:
            self._learned["always_thinks"] = True
            raise ModelError(say("cannot-stop-thinking", self.name), "passing", retry_after=0)
        return draft

    def chat(
        self, request: Request, level: Level | None, draft: Draft, abort: Abort, until: Callable[[], bool]
    ) -> None:
        if request.aside and request.max_output_tokens:
            room = thinking.TOKENS.get(level or "", thinking.TOKENS["low"] * self.provider.always_thinks)
            request = replace(request, max_output_tokens=request.max_output_tokens + room)
        self._send(self._outgoing(request, level, abort), draft, abort, until)

    def _send(self, out: Outgoing, draft: Draft, abort: Abort, until: Callable[[], bool]) -> None:
        endpoint, provider, request, wire = self.endpoint, out.provider, out.request, WIRES[out.provider.wire]
        url = endpoint.full_url if provider.wire == endpoint.provider.wire else ""
        reader = wire.reader(draft, [wire_name(spec.name, provider) for spec in request.tools])
        # Responses is silent while its model reasons.
        may_be_silent = provider.wire == "responses" or (provider.holds_calls_back and out.request.may_call)
        with posted(endpoint, url or endpoint.url + wire.path, wire.headers(out), self._body(out)) as exchange:
            self._reading(draft, may_be_silent, abort, until).take(exchange, reader, abort)

    def prompt_for(self, request: Request, abort: Abort) -> str:
        body = self._body(self._outgoing(replace(request, schema=None), "low", abort))
        url = self.endpoint.url.removesuffix("/v1") + "/apply-template"
        with posted(self.endpoint, url, bearer(self.endpoint), body) as exchange:
            return str(msgspec.json.decode(b"".join(iter(partial(exchange.read, abort, math.inf), b"")))["prompt"])

    def go_on(self, prompt: str, fields: Json, draft: Draft, abort: Abort, until: Callable[[], bool]) -> None:
        endpoint, options = self.endpoint, self.endpoint.options
        body = {"model": endpoint.model or self._only_model(), "prompt": prompt, "stream": True}
        body |= present(temperature=options.temperature or 0, **fields) | self.provider.with_stream
        with posted(endpoint, f"{endpoint.url}/completions", bearer(endpoint), merged(body, options.body)) as exchange:
            self._reading(draft, True, abort, until).take(exchange, chat.ChatReader(draft, ()), abort)

    def _outgoing(self, request: Request, level: Level | None, abort: Abort) -> Outgoing:
        endpoint, provider, temperature = self.endpoint, self.provider, self.endpoint.options.temperature
        # At a server's usual 0.8 a small model invents figures, and at 0 its thinking may go in circles.
        if temperature is None and self.profile(abort).small:
            temperature = 0.6 if level in thinking.TOKENS else 0
        return Outgoing(
            request=text_mode.with_calls_as_text(request) if provider.text_tools else request,
            name=self.name,
            model=endpoint.model or self._only_model(),
            provider=provider,
            key=endpoint.key,
            stream=endpoint.options.stream or provider.must_stream,
            temperature=temperature if provider.takes_temperature else None,
            thinking=provider.levels.get(level or "", {}),
        )

    def _body(self, out: Outgoing) -> Json:
        body = WIRES[out.provider.wire].body(out)
        body = merged(body, out.provider.with_side_questions) if out.request.aside else body
        return merged(body, self.endpoint.options.body)

    def _reading(self, draft: Draft, may_be_silent: bool, abort: Abort, until: Callable[[], bool]) -> Reading:
        may_circle = self.profile(abort).small
        return Reading(
            self.endpoint,
            draft,
            is_self_hosted=self.provider.self_hosted,
            may_be_silent=may_be_silent,
            until=lambda: (may_circle and draft.is_circling) or until(),
        )

    def _adapted(self, error: ServerError) -> ModelError | None:
        """Change what the server objects to, where that is possible, and ask for a retry at once."""
        before = self.provider
        self._learned |= error.remedy(before) or {}
        if self.provider == before:
            if error.status != 404 or self.endpoint.full_url or urlsplit(self.endpoint.url).path or self._tells_nothing:
                return None
            self.endpoint, self._findings = copy_with(self.endpoint, url=f"{self.endpoint.url}/v1"), None
        said = error.message(self.endpoint.key)
        return ModelError(say("needs-other-form", self.name, said), "passing", retry_after=0)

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
        if self.provider.priced_otherwise and re.search(self.provider.priced_otherwise, self.endpoint.url):
            return None
        thinks = self.endpoint.options.thinking not in (None, "off")
        return listed_cost(self.provider.price_list, self.endpoint.model, usage, thinks=thinks)


@cache
def _is_small(model: str, file: str, billions: float | None) -> bool:
    return is_small(" ".join(PureWindowsPath(name).name for name in (model, file)).strip(), billions)
