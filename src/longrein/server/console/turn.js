// One run, drawn from its events. Live and from the past, it is the same code.
import { events, get, post } from "./api.js";
import { ApprovalCard, planCard, QuestionCard, ToolCard } from "./cards.js";
import { button, h, money, reporting, seconds, toast, tokens } from "./dom.js";
import { markdown } from "./markdown.js";
import { sourceList } from "./sources.js";
import { showTrace } from "./trace.js";
import { t } from "./words.js";

const verdictOf = ({ decision, reason, answer }) => answer || t(decision === "deny" ? "denied" : "approved") + (reason && `: ${reason}`);

export class Turn {
  #last = 0;
  #approvals = new Map();
  #text = "";
  #isDrawing = false;
  #wake = () => {};
  status = "queued";

  // `chat` gives the session's tool cards, a signal that ends everything, and a callback for changes of status.
  constructor({ run_id, input, can_undo }, chat) {
    Object.assign(this, { id: run_id, chat, canUndo: can_undo });
    this.question = h(".question", input);
    this.steps = h(".steps");
    this.answer = h(".answer.prose");
    this.cited = h("");
    this.footer = h("footer", { "aria-live": "polite" }, h("span.busy", t("queued")));
    this.node = h("article.turn", this.question, this.steps, this.answer, this.cited, this.footer);
  }

  get isOpen() {
    return ["queued", "running", "waiting"].includes(this.status);
  }

  async follow() {
    const { signal } = this.chat;
    const isUnsettled = () => this.isOpen || this.settledAs !== this.status;
    while (isUnsettled() && !signal.aborted) {
      try {
        if (this.#text && this.isStreaming) this.#setText(""); // a new connection sends the live text again
        for await (const event of events(this.id, this.#last, signal)) this.#take(event);
        if (this.status !== this.settledAs) await this.#settle();
      } catch (error) {
        if (signal.aborted || error.status === 401) return;
        if (error.status === 404) {
          this.status = "cancelled"; // its session has been deleted
          return this.chat.changed(this);
        }
        this.settledAs = null;
        this.footer.replaceChildren(h("span.busy", t("reconnecting")));
      }
      // While it waits, someone may also answer from elsewhere.
      if (isUnsettled()) await new Promise((resolve) => setTimeout((this.#wake = resolve), 2000));
    }
  }

  async cancel() {
    await post(`runs/${this.id}/cancel`);
    this.#wake();
  }

  #take(event) {
    this.#last = event.seq ?? this.#last;
    const note = (text, look = "") => this.steps.append(h(`p.note${look}`, text));
    switch (event.type) {
      case "run_started":
        return this.question.replaceChildren(event.input, ...[...event.pictures, ...event.attachments].map(({ name }) => h(".chip", name)));
      case "wait":
        return this.footer.replaceChildren(h("span.busy", t(`wait_${event.text.split(" ")[0]}`, event.text.split(" ")[1])));
      case "steered":
        if (this.#text) this.steps.append(h(".prose", markdown(this.#text)));
        this.steps.append(h(".question", event.text));
        return this.#setText("");
      case "run_resumed":
        return this.#setStatus("running");
      case "delta":
        return event.kind === "reasoning" || this.#setText(event.kind === "reset" ? "" : this.#text + event.text);
      case "model_requested":
        this.isStreaming = true;
        this.#setStatus("running");
        return this.#setText("");
      case "model_failed":
        this.#setText("");
        return event.retry_in == null || note(t("retrying", event.error), ".warning");
      case "model_replied":
        this.isStreaming = false;
        if (event.aside) return; // the answer to a side question is in the trace
        if (event.calls.length && event.text) this.steps.append(h(".prose", markdown(event.text)));
        for (const call of event.calls) {
          this.chat.cards.set(call.id, new ToolCard(call));
          this.steps.append(this.chat.cards.get(call.id).node);
        }
        return this.#setText(event.calls.length ? "" : event.text);
      case "tool_finished":
        return this.chat.cards.get(event.call_id).finish(event);
      case "approval_requested":
        this.#approvals.set(event.id, new (event.kind === "question" ? QuestionCard : ApprovalCard)(event, () => this.#wake()));
        return this.steps.append(this.#approvals.get(event.id).node);
      case "approval_decided":
        return this.#approvals.get(event.id).close(verdictOf(event));
      case "planned":
        this.plan?.remove();
        return this.steps.append((this.plan = planCard(event.items)));
      case "checked":
        return Object.assign(this, { receipts: event.receipts, sources: event.sources });
      case "child_started":
        return this.chat.cards.has(event.key) || note(`⤷ ${event.task}`);
      case "recalled":
        return this.steps.append(h("p.note", { title: event.text }, t("recalled")));
      case "compacted":
        return note(t("compacted"));
      case "routed":
        return note(`${t("routed", event.model)}: ${event.reason}`);
      case "warned":
        return note(event.text, ".warning");
      case "run_waiting":
        return this.#setStatus("waiting");
      case "run_ended":
        return this.#setStatus(event.status);
    }
  }

  #setStatus(status) {
    this.status = status;
    this.settledAs = null;
    if (status === "running") this.footer.replaceChildren(h("span.busy", t("working")));
  }

  #setText(text) {
    this.#text = text;
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    requestAnimationFrame(() => {
      this.#isDrawing = false;
      if (this.isOpen) this.answer.replaceChildren(...markdown(this.#text));
    });
  }

  async #settle() {
    const [result, { runs }] = await Promise.all([get(`runs/${this.id}`), this.chat.latest(this)]);
    if (["queued", "running"].includes(result.status) || result.status !== this.status) return;
    this.settledAs = this.status;
    this.canUndo ??= this.isOpen ? undefined : runs.find((run) => run.run_id === this.id)?.can_undo;
    for (const [id, card] of this.#approvals) if (![...result.approvals, ...result.questions].some((each) => each.id === id)) card.close(t("lapsed"));
    if (result.answer || !this.isOpen) this.answer.replaceChildren(...markdown(result.answer || this.#text));
    this.#linkReceipts();
    if (this.sources?.length) this.cited.replaceChildren(sourceList(this.sources));
    if (result.unsupported.length) this.answer.append(h("p.note.warning", t("unsupported", result.unsupported.join("; "))));
    if (result.status === "failed") this.answer.append(h("p.note.error", result.error));
    const facts = [t(result.steps === 1 ? "step" : "steps", result.steps), seconds(result.seconds), tokens(result.usage)];
    const undo = button(".link", t("undo"), () => this.#undo(undo));
    this.footer.replaceChildren(
      h("span.status", { "data-status": result.status }, t(result.status)),
      h("span", [...facts, money(result.cost)].join(" · ")),
      button(".link", t("trace"), () => showTrace(this.id)),
      this.canUndo ? undo : "",
    );
    this.chat.changed(this);
  }

  #linkReceipts() {
    const figures = new Map(this.receipts?.filter(({ kind }) => kind === "number").map(({ text, source }) => [text, source]));
    const walker = document.createTreeWalker(this.answer, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) if (!walker.currentNode.parentElement.closest("a, pre")) texts.push(walker.currentNode);
    const receiptOf = (figure) => [...figures.keys()].find((text) => text.match(/^[\d,.]+/)?.[0] === figure);
    for (const node of texts) {
      const parts = node.data.split(/(\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|\d+(?:\.\d+)?)/).map((part, at) => {
        const source = at % 2 ? figures.get(receiptOf(part)) : undefined;
        const card = this.chat.cards.get(source);
        if (source === "") return h("span.unsupported", part);
        if (!card) return part;
        return h("button.receipt", { title: t("source", card.name), onclick: () => card.reveal(part) }, part);
      });
      node.replaceWith(...parts);
    }
  }

  async #undo(control, force = false) {
    try {
      const { restored, removed, lost } = await post(`runs/${this.id}/undo`, { force });
      control.replaceWith(h("span", t("undone", [...restored, ...removed].slice(0, 10).join(", ") || "—")));
      if (lost.length) toast(t("lost", lost.join(", ")));
    } catch (error) {
      if (force || !error.message.includes("--force")) throw error;
      if (confirm(t("force", error.message))) await reporting(() => this.#undo(control, true))();
    }
  }
}
