// One session's turns. It keeps asking what is new, so every tab shows every turn, whoever began it.
import { get, post, sessionPath } from "./api.js";
import { Composer, newKey } from "./composer.js";
import { button, h, toast } from "./dom.js";
import { route } from "./route.js";
import { Turn } from "./turn.js";
import { t } from "./words.js";

// A browser opens only six connections to one service, so an idle tab must not hold a stream.
const POLL_MS = 1000;
const EXAMPLES = ["suggest-files", "suggest-sum", "suggest-weather"];

export class Chat {
  #leaving = new AbortController();
  #turns = new Map();
  #seq = 0;
  #syncing = Promise.resolve();
  signal = this.#leaving.signal;
  cards = new Map(); // by call id, since an answer can cite the result of an earlier turn

  constructor(session, { onTitle, onChange }) {
    this.session = session;
    this.onTitle = onTitle;
    this.onChange = onChange;
    this.composer = new Composer(session, { onSend: (...sent) => this.#send(...sent), onStop: () => this.last.cancel() });
    this.list = h(".turns", !session && this.#welcome());
    this.scroller = h(".scroller", this.list);
    this.trouble = h("p.note.error.trouble", { role: "status" });
    const ondrop = (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      return this.composer.tray.take([...event.dataTransfer.files]);
    };
    this.node = h(".chat", { ondrop, ondragover: (event) => event.preventDefault() }, this.scroller, this.trouble, this.composer.node);
    this.#keepAtBottom();
    this.#poll();
  }

  get last() {
    return [...this.#turns.values()].at(-1);
  }

  leave() {
    this.#leaving.abort();
    this.node.remove();
  }

  // One at a time, so that turns arrive in order.
  sync() {
    this.#syncing = this.#syncing.then(() => this.#fetchNew());
    return this.#syncing;
  }

  async retry(turn) {
    turn.retryKey ??= newKey();
    await this.#start({ input: turn.input, attachments: turn.paths, instead_of: turn.id }, turn.retryKey);
  }

  async #poll() {
    while (!this.signal.aborted) {
      if (!document.hidden || !this.#seq) await this.sync();
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  async #fetchNew() {
    if (!this.session || this.signal.aborted) return;
    try {
      this.#take(await get(`${sessionPath(this.session)}?after=${this.#seq}`, { signal: this.signal }));
      this.trouble.textContent = "";
    } catch (error) {
      if (this.signal.aborted) return;
      if (error.status === 401) return this.#leaving.abort();
      this.trouble.textContent = error.status === 404 ? "" : error.message;
      if (error.status !== 404) return;
      toast(t("session-was-deleted"));
      this.composer.moveTo(null);
      route.open(null);
    }
  }

  #take({ title, seq, runs, undone }) {
    const before = [this.last, this.last?.status];
    for (const run of runs) {
      const id = run.result.run_id;
      if (!this.#turns.has(id)) this.#add(new Turn(id, this), run.events[0]);
      this.#turns.get(id).update(run);
    }
    for (const event of undone) this.#turns.get(event.run)?.showUndone(event);
    this.#seq = seq;
    this.onTitle(title);
    this.composer.showBusy(Boolean(this.last?.isOpen));
    if (before[0] !== this.last || before[1] !== this.last?.status) this.onChange();
  }

  #add(turn, started) {
    this.#turns.get(started?.instead_of)?.showReplaced(Boolean(started.forgets_from));
    this.composer.saw(started?.key || null);
    this.#turns.set(turn.id, turn);
    this.list.querySelector(".welcome")?.remove();
    this.list.append(turn.node);
  }

  async #send(body, key, isRepeat) {
    await this.#syncing;
    if (!this.last?.isOpen || isRepeat) return this.#start(body, key);
    await post(`runs/${this.last.id}/steer`, { text: [body.input, ...body.attachments].join("\n") });
    this.last.showSteering(body.input);
  }

  async #start(body, key) {
    if (!this.session) {
      const { id } = await post("sessions");
      this.session = id;
      this.composer.moveTo(id);
      if (!this.signal.aborted) route.adopt(id);
    }
    await post(`${sessionPath(this.session)}/runs`, { ...body, can_answer: true }, { headers: { "Idempotency-Key": key } });
    this.isAtBottom = true;
    await (this.signal.aborted ? this.onChange() : this.sync());
  }

  #welcome() {
    const choices = EXAMPLES.map((text) => button("", t(text), () => this.composer.send(t(text))));
    const promise = t("welcome-hint");
    return h(".welcome", h("img", { src: "console/icon.svg", alt: "" }), h("h2", t("welcome")), h("p", promise), h(".examples", choices));
  }

  // New text scrolls into view, unless the reader has scrolled up or is selecting.
  #keepAtBottom() {
    const { scroller } = this;
    let top = 0;
    this.isAtBottom = true;
    scroller.addEventListener("scroll", () => {
      const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
      this.isAtBottom = isAtEnd || (this.isAtBottom && scroller.scrollTop >= top);
      top = scroller.scrollTop;
    });
    const isSelecting = () => !getSelection().isCollapsed && scroller.contains(getSelection().anchorNode);
    new ResizeObserver(() => this.isAtBottom && !isSelecting() && scroller.scrollTo(0, scroller.scrollHeight)).observe(this.list);
  }
}
