// One run: its question, its steps, its answer and where it stands. Live and from the past, it is the same code.
import { events, post, sessionPath } from "./api.js";
import { picture } from "./cards.js";
import { button, copyButton, h, money, reporting, seconds, tokens } from "./dom.js";
import { prose, showMarkdown } from "./markdown.js";
import { linkReceipts } from "./receipts.js";
import { sourceList } from "./sources.js";
import { Steps } from "./steps.js";
import { showTrace } from "./trace.js";
import { undoButton, undoneNote } from "./undo.js";
import { Waiting } from "./waiting.js";
import { spoken, statusText, t } from "./words.js";

const UNDER_WAY = ["queued", "running"];

export class Turn {
  #text = "";
  #attempt = 0; // the request whose reply is streaming
  #isDrawing = false;
  #isFollowing = false;
  #checked = { receipts: [], sources: [] };
  #waiting = new Waiting();
  status = "queued";
  shownAs;
  isCut;
  input;
  paths;

  constructor(id, chat) {
    this.id = id;
    this.chat = chat;
    this.steps = new Steps(chat);
    this.question = h(".question");
    this.answer = h(".answer.prose");
    this.cited = h("");
    this.unheard = h(".steps");
    this.footer = h("footer");
    this.node = h("article.turn", this.question, this.steps.node, this.answer, this.cited, this.unheard, this.footer);
  }

  get isOpen() {
    return [...UNDER_WAY, "waiting"].includes(this.status);
  }

  update({ result, can_undo, events, children }) {
    for (const event of events) this.#take(event);
    for (const [session, theirs] of Object.entries(children)) for (const event of theirs) this.steps.family.get(session)?.take(event);
    const isChanged = result.status !== this.shownAs || events.length;
    [this.status, this.shownAs] = [result.status, result.status];
    if (UNDER_WAY.includes(this.status)) this.#follow();
    else if (isChanged) this.#settle(result, can_undo);
  }

  async cancel() {
    await post(`runs/${this.id}/cancel`);
    await this.chat.sync();
  }

  showSteering(text) {
    if (!this.heard?.startsWith(text)) this.unheard.append(h(".question.unheard", { title: t("steering-pending") }, text));
  }

  showUndone(undone) {
    for (const earlier of this.footer.querySelectorAll(".undo, .undone")) earlier.remove();
    this.footer.append(undoneNote(undone, () => this.chat.sync()));
  }

  // One that changed something stays, since the model remembers it too.
  showReplaced(isForgotten) {
    if (isForgotten) this.node.replaceChildren(h("details.replaced", h("summary", t("earlier-try")), h(".turn", [...this.node.children])));
  }

  // Only the stream has live text. Whatever else it brings, the chat's next look would bring too.
  async #follow() {
    if (!this.footer.contains(this.#waiting.node)) this.footer.replaceChildren(this.#waiting.node, this.#traceButton(), this.#waiting.thought);
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    let isFresh = true; // a new connection sends the reply's text from its start
    try {
      for await (const event of events(this.id, this.steps.seq, this.chat.signal)) {
        if (event.type === "delta" && isFresh) [this.#text, isFresh] = ["", false];
        this.#take(event);
      }
      await this.chat.sync();
    } catch {
      // The chat says what is wrong, and its next look connects again.
    } finally {
      this.#isFollowing = false;
    }
  }

  #take(event) {
    if (event.seq && !this.steps.take(event)) return;
    this.#waiting.take(event);
    switch (event.type) {
      case "run_started":
        return reporting(() => this.#showQuestion(event))();
      case "steered":
        this.heard = event.text;
        this.unheard.firstChild?.remove();
        this.steps.node.append(this.#text && prose(this.#text), h(".question", event.text));
        return this.#setText("");
      case "delta":
        if (event.attempt !== this.#attempt || event.kind === "reasoning") return;
        return this.#setText(event.kind === "reset" ? "" : this.#text + event.text);
      case "model_requested":
      case "model_failed":
        this.#attempt = event.seq;
        return this.#setText("");
      case "model_replied":
        this.#attempt = 0;
        return event.aside || this.#setText(event.calls.length ? "" : event.text);
      case "cut_off":
        [this.#attempt, this.isCut] = [0, Boolean(event.text)];
        return this.#setText(event.text);
      case "checked":
        this.#checked = event;
    }
  }

  async #showQuestion({ input, attachments, pictures }) {
    [this.input, this.paths] = [input, [...pictures, ...attachments].map(({ name }) => name)];
    this.question.replaceChildren(input, ...this.paths.map((name) => h(".chip", name)));
    for (const { digest, name } of pictures) this.question.append(await picture(`${sessionPath(this.chat.session)}/pictures/${digest}`, name));
  }

  #setText(text) {
    this.#text = text;
    if (!this.#isDrawing) this.#draw();
  }

  // A long text takes the service longer to parse, so it is drawn less often.
  async #draw() {
    this.#isDrawing = true;
    for (let drawn = null; drawn !== this.#text; ) {
      await new Promise((resolve) => setTimeout(resolve, 50 + this.#text.length / 20));
      drawn = this.#text;
      if (UNDER_WAY.includes(this.status)) await showMarkdown(this.answer, drawn);
    }
    this.#isDrawing = false;
  }

  #settle(result, canUndo) {
    const open = [...result.approvals, ...result.questions].map(({ id }) => id);
    for (const [id, card] of this.steps.asks) if (!card.isClosed && !open.includes(id)) card.close(t("no-longer-open"));
    const text = result.answer || (this.isOpen ? "" : this.#text);
    // The answer's own text, since a long number in `output` has been rounded here.
    const isJson = result.output && typeof result.output === "object" && /^[{[].*[}\]]$/s.test(text);
    this.#showAnswer(isJson ? `~~~~json\n${text}\n~~~~` : text, result);
    const facts = [t(result.steps === 1 ? "count.step" : "count.steps", result.steps), seconds(result.seconds), tokens(result.usage), money(result.cost), t("run-id", this.id)];
    const again = !this.isOpen && [
      button(".link.again", t("retry"), () => this.chat.retry(this)),
      button(".link.again", t("edit"), () => this.chat.composer.edit(this.id, this.input, this.paths)),
    ];
    const status = h("span.status", { "data-status": result.status, role: "status" }, statusText(result.status));
    const undo = canUndo && !this.isOpen && undoButton(this.id, () => this.chat.sync());
    const actions = h(".turn-actions", text && copyButton(t("copy-answer"), () => text), again, this.#traceButton(), undo);
    this.footer.replaceChildren(status, h("span", facts.join(" · ")), actions);
  }

  async #showAnswer(text, result) {
    if (!(await showMarkdown(this.answer, text))) return;
    for (const card of this.chat.cards.values()) if (this.node.contains(card.node)) card.foldIfRepeatedIn(this.answer);
    linkReceipts(this.answer, this.#checked.receipts, this.chat.cards);
    this.cited.replaceChildren(this.#checked.sources.length ? sourceList(this.#checked.sources) : "");
    if (this.isCut && !result.answer) this.answer.append(h("p.note.warning", t("answer-cut-off")));
    if (result.unsupported.length) this.answer.append(h("p.note.warning", t("unbacked", result.unsupported.join("; "))));
    if (result.status === "failed") this.answer.append(h("p.note.error", spoken(result.error)));
  }

  #traceButton() {
    return button(".link", t("trace"), () => showTrace(this.id));
  }
}
