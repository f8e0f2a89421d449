// One run: its question, its steps, its answer and where it stands. Live and from the past, it is the same code.
import { events, post, sessionPath } from "../api.js";
import { button, copyButton, h, money, seconds, status, whenChanged } from "../dom.js";
import { fileLink } from "../files/preview.js";
import { sourceList } from "../files/sources.js";
import { prose, showMarkdown } from "../markdown.js";
import { linkReceipts } from "../receipts.js";
import { spoken, t } from "../words.js";
import { QuestionCard } from "./asks.js";
import { picture } from "./cards.js";
import { folded, Steps } from "./steps.js";
import { showTrace } from "./trace.js";
import { undoButton, undoneNote } from "./undo.js";
import { Waiting } from "./waiting.js";

const UNDER_WAY = ["queued", "running"];
const FILES_SHOWN = 8;

export class Turn {
  #text = "";
  #soFar = ""; // the answer's part before a length limit
  #attempt = 0; // the request whose reply is streaming
  #isStale = false; // the text is of an earlier request, and stays until new text comes
  #isCut = false;
  #isDrawing = false;
  #isFollowing = false;
  #checked = { receipts: [], sources: [], at: 0 };
  #lastAt = 0;
  #calls = [];
  #said = []; // the question, and each correction of it
  #heardKeys = new Set();
  #unheard = [];
  #waiting = new Waiting();
  #showUnheard = whenChanged((all) => this.unheard.replaceChildren(...all.map((each) => this.#bubble(each, ".unheard"))));
  status = "queued";
  shownAs;

  constructor(id, chat) {
    this.id = id;
    this.chat = chat;
    this.steps = new Steps(chat);
    this.answer = h(".answer.prose");
    this.cited = h(".cited");
    this.unheard = h(".steps");
    this.footer = h("footer");
    this.node = h("article.turn", this.steps.node, this.#waiting.thought, this.answer, this.cited, this.unheard, this.footer);
  }

  get isOpen() {
    return [...UNDER_WAY, "waiting"].includes(this.status);
  }

  get openQuestion() {
    return [...this.steps.asks.values()].find((card) => this.isOpen && card instanceof QuestionCard && !card.isClosed);
  }

  get input() {
    return [...this.#said, ...this.#unheard].map((each) => each.input ?? each.text).join("\n\n");
  }

  get paths() {
    return [...new Set([...this.#said, ...this.#unheard].flatMap(filesOf))];
  }

  update({ result, can_undo, events, children, files, unheard }) {
    for (const event of events) this.#take(event);
    for (const [session, theirs] of Object.entries(children)) for (const event of theirs) this.steps.family.get(session)?.take(event);
    for (const { key } of unheard) this.chat.composer.saw(key);
    this.#keepUnheard(unheard);
    const isChanged = result.status !== this.shownAs || events.length;
    this.status = result.status;
    this.shownAs = result.status;
    if (UNDER_WAY.includes(this.status)) this.#follow();
    else if (isChanged) this.#settle(result, can_undo, files);
  }

  async cancel() {
    await post(`runs/${this.id}/cancel`);
    await this.chat.sync();
  }

  showUndone(undone) {
    for (const earlier of this.footer.querySelectorAll(".undo, .undone")) earlier.remove();
    this.footer.append(undoneNote(undone, () => this.chat.decided()));
  }

  // One that changed something stays, since the model remembers it too.
  showReplaced(isForgotten) {
    if (isForgotten) this.node.replaceChildren(h("details.replaced", h("summary", t("earlier-try")), h(".turn", [...this.node.children])));
  }

  // Only the stream has live text. Whatever else it brings, the chat's next look would bring too.
  async #follow() {
    if (!this.footer.contains(this.#waiting.node)) this.footer.replaceChildren(this.#waiting.node, this.#traceButton());
    this.#waiting.show();
    if (this.#isFollowing) return;
    this.#isFollowing = true;
    this.#isStale = true; // a new connection sends the reply's text from its start
    this.#setText(this.#text);
    try {
      for await (const event of events(this.id, this.steps.seq, this.chat.signal)) this.#take(event);
      await this.chat.sync();
    } catch {
      // The chat says what is wrong, and its next look connects again.
    } finally {
      this.#isFollowing = false;
    }
  }

  #take(event) {
    if (event.seq && !this.steps.take(event)) return;
    this.#lastAt = event.at ?? this.#lastAt;
    this.#waiting.take(event);
    switch (event.type) {
      case "run_started":
      case "steered":
        return this.#hear(event);
      case "delta":
        if (event.attempt !== this.#attempt || event.kind === "reasoning") return;
        if (this.#isStale || event.kind === "reset") [this.#text, this.#isStale, this.#isCut] = [this.#soFar, false, false];
        return this.#setText(this.#text + event.text);
      case "nudged":
        this.#soFar = event.kind === "continue" ? this.#text : "";
        return this.#setText(this.#soFar);
      case "model_requested":
        [this.#attempt, this.#isStale] = [event.seq, true];
        return;
      case "model_replied":
        this.#attempt = 0;
        if (event.aside) return;
        this.#calls.push(...event.calls);
        this.#setText(event.calls.length ? "" : this.#soFar + event.text);
        [this.#soFar, this.#isCut] = ["", false];
        return;
      case "cut_off":
        [this.#attempt, this.#isCut] = [0, this.#isCut || Boolean(event.text || this.#soFar)];
        return (event.text || !this.#isCut) && this.#setText(this.#soFar + event.text);
      case "checked":
        this.#checked = event;
    }
  }

  #hear(event) {
    this.#said.push(event);
    this.chat.composer.saw(event.key);
    if (event.key) this.#heardKeys.add(event.key);
    this.#keepUnheard(this.#unheard);
    const isFinal = this.#text && !this.#isCut; // what was cut off is either redone, or stands as the answer
    this.steps.node.append(isFinal ? prose(this.#text) : "", this.#bubble(event));
    if (!isFinal) return;
    this.#soFar = "";
    this.#setText("");
  }

  #keepUnheard(all) {
    this.#unheard = all.filter(({ key }) => !this.#heardKeys.has(key));
    this.#showUnheard(this.#unheard);
  }

  #bubble(said, look = "") {
    const files = filesOf(said).map((name) => fileLink(name, said.at));
    const bubble = h(`.question${look}`, { title: look && t("steering-pending") }, said.input ?? said.text, files.length > 0 && h(".files", files));
    for (const { digest, name } of said.pictures) picture(`${sessionPath(this.chat.session)}/pictures/${digest}`, name).then((node) => bubble.append(node));
    return bubble;
  }

  #setText(text) {
    this.#text = text;
    if (this.#isFollowing && !this.#isDrawing) this.#draw();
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

  #settle(result, canUndo, files) {
    const open = [...result.approvals, ...result.questions].map(({ id }) => id);
    for (const [id, card] of this.steps.asks) if (!card.isClosed && !open.includes(id)) card.close(t("no-longer-open"));
    // A run that was stopped has no answer, and what it had written stands in for one.
    const text = result.answer || (this.isOpen ? "" : this.#text);
    // The answer's own text, since a long number in `output` has been rounded here.
    const isJson = result.output && typeof result.output === "object" && /^[{[].*[}\]]$/s.test(text);
    this.#showAnswer(isJson ? `~~~~json\n${text}\n~~~~` : text, result);
    const [links, { sources, at }] = [files.map((path) => fileLink(path, this.#lastAt)), this.#checked];
    const more = links.length > FILES_SHOWN && folded(t("more-files", links.length - FILES_SHOWN), h(".files", links.slice(FILES_SHOWN)));
    this.cited.replaceChildren(...[links.length && h(".files", links.slice(0, FILES_SHOWN)), more, sources.length && sourceList(sources, at, text)].filter(Boolean));
    const again = !this.isOpen && [
      button(".link.again", t("retry"), () => this.chat.retry(this)),
      button(".link.again", t("edit"), () => this.chat.composer.edit(this.id, this.input, this.paths)),
    ];
    const facts = !this.isOpen && h("span", [seconds(result.seconds), result.cost && money(result.cost)].filter(Boolean).join(" · "));
    const undo = canUndo && !this.isOpen && undoButton(this.id, () => this.chat.decided());
    const actions = h(".turn-actions", text && copyButton(t("copy-answer"), () => text), again, this.#traceButton(), undo);
    this.footer.replaceChildren(h("span", { role: "status" }, status(result.status)), facts || "", actions);
  }

  async #showAnswer(text, result) {
    if (!(await showMarkdown(this.answer, text))) return;
    for (const { id } of this.#calls) this.chat.cards.get(id).foldIfRepeatedIn(this.answer);
    linkReceipts(this.answer, this.#checked.receipts, this.chat.cards);
    if (this.#isCut && text && !result.answer) this.answer.append(h("p.note.warning", t("answer-cut-off")));
    if (result.unsupported.length) this.answer.append(h("p.note.warning", t("unbacked", result.unsupported.join("; "))));
    if (result.status === "failed") this.answer.append(h("p.note.error", spoken(result.error)));
  }

  #traceButton() {
    return button(".link", t("trace"), () => showTrace(this.id));
  }
}

const filesOf = ({ pictures, attachments }) => [...pictures, ...attachments].map(({ name }) => name);
