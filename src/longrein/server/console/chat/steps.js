// What a run did on its way, drawn from its events. A sub-agent's are drawn by the same code, inside its parent's.
import { ApprovalCard, QuestionCard } from "./asks.js";
import { planCard, ToolCard } from "./cards.js";
import { count, h } from "../dom.js";
import { prose, showMarkdown } from "../markdown.js";
import { spoken, statusText, t } from "../words.js";

export const folded = (summary, content) => h("details.folded", h("summary", summary), h("", { tabindex: 0 }, content));

export const thought = (text) => folded(t("thought"), text);

export class Steps {
  node = h(".steps");
  asks = new Map();
  seq = 0;
  #askers = new Map(); // the task of the sub-agent that asks, by request
  #progress = h("p.note.progress");
  family = new Map(); // the steps of all the turn's sub-agents, by session

  // `topmost` is the turn's own, if these are a sub-agent's.
  constructor(chat, topmost = null) {
    this.chat = chat;
    this.topmost = topmost ?? this;
  }

  // Gives whether the event is new, since it may come both in the history and in the stream.
  take(event) {
    if (event.seq <= this.seq) return false;
    this.seq = event.seq;
    this.#draw(event);
    return true;
  }

  note(text, look = "") {
    this.node.append(h(`p.note${look}`, text));
  }

  #draw(event) {
    const { cards } = this.chat;
    switch (event.type) {
      case "model_failed":
        return event.retry_in == null || this.node.append(folded(t("trying-again"), spoken(event.error)));
      case "model_replied":
        if (event.reasoning) this.node.append(thought(event.reasoning));
        if (event.aside) return; // the answer to a side question is in the trace
        if (event.calls.length && event.text) this.node.append(prose(event.text));
        for (const call of event.calls) this.node.append(cards.set(call.id, new ToolCard(call, this.chat)).get(call.id).node);
        return;
      case "tool_finished":
        this.#progress.remove();
        return cards.get(event.call_id).finish(event);
      case "approval_requested":
        return this.#ask(event);
      case "approval_decided":
        return this.asks.get(event.id)?.decided(event);
      case "planned":
        return this.#showPlan(planCard(event.items));
      case "child_started":
        return event.is_piece || this.#addChild(event);
      case "child_ended":
        return event.is_piece || this.topmost.family.get(event.session).end(event.status);
      case "progressed":
        return this.#showProgress(event);
      case "recalled":
        return this.node.append(folded(t("recalled"), event.text.replace(/^\[.*\]\n/, "")));
      case "compacted":
        return this.note(t("compacted"));
      case "routed":
        return this.note(t("now-using", event.model, spoken(event.reason)));
      case "warned":
        return this.note(spoken(event.text), ".warning");
    }
  }

  #showProgress({ text, done, total }) {
    if (!done) this.note(spoken(text));
    const words = [t("done-of", count(done), count(total)), done && spoken(text)].filter(Boolean).join(" · ");
    this.#progress.replaceChildren(h("progress", { value: done, max: total, "aria-label": words }), ` ${words}`);
    this.node.append(this.#progress);
  }

  #showPlan(card) {
    if (this.plan) this.plan.replaceWith(card);
    else this.node.append(card);
    this.plan = card;
  }

  #ask(event) {
    // The topmost run asks for it, and each run on the way passes the request on.
    if (this instanceof Child) return event.child || this.topmost.showAsker(event.id, this.task);
    const card = new (event.kind === "question" ? QuestionCard : ApprovalCard)(event, () => this.chat.decided());
    this.node.append(this.asks.set(event.id, card).get(event.id).node);
    if (this.#askers.has(event.id)) card.showAsker(this.#askers.get(event.id));
  }

  showAsker(id, task) {
    this.#askers.set(id, task);
    this.asks.get(id)?.showAsker(task);
  }

  #addChild({ session, key, task }) {
    const child = new Child(this.chat, this.topmost, task);
    this.topmost.family.set(session, child);
    const call = this.chat.cards.get(key);
    if (call) call.node.replaceWith(child.box);
    else this.node.append(child.box);
    if (call) call.node = child.box;
  }
}

class Child extends Steps {
  #answer = h(".prose");
  #state = h("small");

  constructor(chat, topmost, task) {
    super(chat, topmost);
    this.task = spoken(task);
    const summary = h("summary", h("span.state", { "aria-hidden": "true" }), h("span.gist", t("helper-task", this.task)), this.#state);
    this.box = h("details.child", { open: true, "data-outcome": "running" }, summary, this.node, this.#answer);
  }

  take(event) {
    if (!super.take(event)) return false;
    if (event.type === "run_started") this.isTyped = Boolean(event.output_schema); // its answer is JSON, for a program
    if (event.type === "model_replied" && !event.aside && !event.calls.length && !this.isTyped) {
      showMarkdown(this.#answer, event.text);
    }
    return true;
  }

  end(status) {
    this.box.dataset.outcome = status;
    this.#state.textContent = status === "ok" ? "" : statusText(status);
  }
}
