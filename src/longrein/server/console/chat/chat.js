// One session's turns. It keeps asking what is new, so every tab shows every turn, whoever began it.
import { me } from "../account.js";
import { blobAt, get, poll, post, sessionPath } from "../api.js";
import { button, h, iconButton, save, toast } from "../dom.js";
import { dropHandlers } from "../files/upload.js";
import { markChanged } from "../files/versions.js";
import { route } from "../route.js";
import { language, t } from "../words.js";
import { Composer, newKey } from "./composer.js";
import { ModelChoice } from "./model.js";
import { Turn } from "./turn.js";

// A browser opens only six connections to one service, so an idle tab must not hold a stream.
const POLL_MS = 1000;
const VERSIONS_MS = 10_000;
const TURNS_AT_ONCE = 20;
const EXAMPLES = ["suggest-files", "suggest-sum", "suggest-weather"];

export class Chat {
  #turns = new Map();
  #seq = 0;
  #syncing = Promise.resolve();
  #model = new ModelChoice();
  cards = new Map(); // by call id, since an answer can cite the result of an earlier turn
  last;

  constructor({ value: session, header, signal, onChange }) {
    this.session = session;
    this.header = header;
    this.signal = signal;
    this.onChange = onChange;
    this.composer = new Composer(session, { onSend: (...sent) => this.#send(...sent), onStop: () => this.last.cancel() });
    this.list = h(".turns", !session && this.#welcome());
    this.scroller = h(".scroller", this.list);
    this.trouble = h("p.note.error.trouble", { role: "status" });
    this.node = h(".chat", dropHandlers((files) => this.composer.tray.take(files)), this.scroller, this.trouble, this.composer.node);
    this.actions = h(
      ".page-actions",
      { hidden: true },
      header.renameButton(t("rename-session"), () => this.session, onChange),
      iconButton("down", t("export-session"), () => this.#export()),
      header.deleteButton(t("delete-session"), () => this.session),
    );
    header.title = t(session ? "opening" : "new-chat");
    header.showActions(this.#model.node, this.actions);
    this.#keepAtBottom();
    this.sync().then(() => this.#model.warm());
    poll(signal, POLL_MS, () => this.sync());
    poll(signal, VERSIONS_MS, () => markChanged(this.list));
  }

  // One at a time, so that turns arrive in order.
  sync() {
    this.#syncing = this.#syncing.then(() => this.#fetchNew());
    return this.#syncing;
  }

  // The button that was pressed has gone, so the keyboard needs a new place.
  async decided() {
    await this.sync();
    if (document.activeElement === document.body && matchMedia("(hover: hover)").matches) this.composer.focus();
  }

  async retry(turn) {
    turn.retryKey ??= newKey();
    await this.#start({ input: turn.input, attachments: turn.paths, instead_of: turn.id }, turn.retryKey);
    await this.decided();
  }

  async #fetchNew() {
    if (!this.session || this.signal.aborted) return;
    try {
      await this.#take(await get(`${sessionPath(this.session)}?after=${this.#seq}`, { signal: this.signal }));
      this.trouble.textContent = "";
    } catch (error) {
      if (this.signal.aborted) return;
      this.trouble.textContent = error.status === 404 ? "" : error.message;
      if (error.status !== 404) return;
      toast(t("session-was-deleted"));
      this.composer.moveTo("");
      route.open("session");
    }
  }

  async #take({ title, seq, runs, undone }) {
    const [before, added] = [[this.last, this.last?.status], new DocumentFragment()];
    this.header.title = title || t("new-chat");
    for (const [at, run] of runs.entries()) {
      const id = run.result.run_id;
      if (!this.#turns.has(id)) added.append(this.#add(new Turn(id, this), run.events[0]).node);
      this.#turns.get(id).update(run);
      if (at % TURNS_AT_ONCE === TURNS_AT_ONCE - 1) await new Promise((resolve) => setTimeout(resolve)); // keys and clicks get their turn
      this.signal.throwIfAborted();
    }
    this.list.append(added);
    for (const event of undone) this.#turns.get(event.run)?.showUndone(event);
    if (seq !== this.#seq) markChanged(this.list).catch(() => {}); // and it is done again every so often
    this.#seq = seq;
    this.actions.hidden = !title;
    this.composer.showPurpose(this.last?.openQuestion ? "answering" : this.last?.isOpen ? "steering" : "asking");
    if (before[0] !== this.last || before[1] !== this.last?.status) this.onChange();
  }

  #add(turn, started) {
    this.#turns.get(started?.instead_of)?.showReplaced(Boolean(started.forgets_from));
    this.composer.saw(started?.key);
    if ((started?.model ?? "") !== this.#model.name) this.#model.show(started?.model ?? "");
    if (!this.last) this.list.replaceChildren();
    this.last = turn;
    this.#turns.set(turn.id, turn);
    return turn;
  }

  // The attempt notes which run it is for, so that a repeat goes the same way, whatever has happened meanwhile.
  async #send(body, attempt, keep) {
    await this.#syncing;
    const isRepeat = "run" in attempt;
    if (!isRepeat) [attempt.run, attempt.question] = [this.last?.isOpen ? this.last.id : "", this.last?.openQuestion?.id];
    keep();
    if (attempt.question) return this.#answer(attempt, body, isRepeat);
    if (!attempt.run) return this.#start(body, attempt.key);
    await this.#steer(attempt.run, body, attempt.key).catch(async (error) => {
      await this.sync();
      if (error.status !== 409 || this.last.isOpen) throw error;
      await this.#start(body, attempt.key); // the run ended first
    });
  }

  async #answer({ run, question, key }, { input, attachments }, isRepeat) {
    if (attachments.length) await this.#steer(run, { input: attachments.join(", "), attachments }, key);
    await post(`questions/${question}`, { text: input }).catch((error) => {
      if (!(isRepeat && error.status === 409)) throw error;
    });
    await this.sync();
  }

  async #steer(runId, { input, attachments }, key) {
    await post(`runs/${runId}/steer`, { text: input, attachments }, { headers: { "Idempotency-Key": key } });
    await this.sync();
  }

  async #start(body, key) {
    if (!this.session) {
      const { id } = await post("sessions");
      this.session = id;
      this.composer.moveTo(id);
      if (!this.signal.aborted) route.adopt(id);
    }
    await post(`${sessionPath(this.session)}/runs`, { ...body, model: this.#model.name, can_answer: true }, { headers: { "Idempotency-Key": key } });
    this.isAtBottom = true;
    await (this.signal.aborted ? this.onChange() : this.sync());
  }

  async #export() {
    save(await blobAt(`${sessionPath(this.session)}/export?language=${language}`), `${this.header.title.slice(0, 40).trim()}.md`);
  }

  #welcome() {
    const choices = h(".examples", EXAMPLES.map((text) => button("", t(text), () => this.composer.send(t(text)))));
    const offer = me.models.length ? choices : h("p.notice", t("service-has-no-model"));
    return h(".welcome", h("img", { src: "console/icon.svg", alt: "" }), h("h2", t("welcome")), h("p", t("welcome-hint")), offer);
  }

  // New text scrolls into view, unless the reader has scrolled up or is selecting.
  #keepAtBottom() {
    const { scroller } = this;
    let [top, height] = [0, 0];
    this.isAtBottom = true;
    scroller.addEventListener("scroll", () => {
      const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
      this.isAtBottom = isAtEnd || (this.isAtBottom && scroller.scrollTop >= top - Math.max(0, height - scroller.scrollHeight));
      [top, height] = [scroller.scrollTop, scroller.scrollHeight];
    });
    scroller.addEventListener("click", ({ target }) => {
      if (target.closest("summary") && !this.last?.isOpen) this.isAtBottom = false; // or what opens would scroll away
    });
    const isSelecting = () => !getSelection().isCollapsed && scroller.contains(getSelection().anchorNode);
    const follow = new ResizeObserver(() => this.isAtBottom && !isSelecting() && scroller.scrollTo(0, scroller.scrollHeight));
    follow.observe(this.list);
    follow.observe(scroller);
  }
}
