// One session: its turns, and the box to write in.
import { get, post } from "./api.js";
import { button, h, iconButton, reporting } from "./dom.js";
import { filePicker } from "./files.js";
import { Tray } from "./tray.js";
import { Turn } from "./turn.js";
import { t } from "./words.js";

const MOST_TURNS = 200;

export class Chat {
  #leaving = new AbortController();
  #current = null;
  #isSending = false;
  signal = this.#leaving.signal;
  cards = new Map();
  tray = new Tray();

  constructor(session, onChange) {
    Object.assign(this, { session, onChange });
    this.turns = h(".turns");
    this.scroller = h(".scroller", this.turns);
    this.node = h(".chat", this.scroller, this.tray.node, this.#composer());
    this.node.addEventListener("dragover", (event) => event.preventDefault());
    this.node.addEventListener("drop", reporting(async (event) => {
      event.preventDefault();
      await this.tray.take([...event.dataTransfer.files]);
    }));
    this.#keepAtBottom();
  }

  async load() {
    if (!this.session) return this.turns.append(this.#welcome());
    const { runs } = await get(`sessions/${encodeURIComponent(this.session)}/runs?limit=${MOST_TURNS}`);
    if (runs.length === MOST_TURNS) this.turns.append(h("p.note", t("earlier", MOST_TURNS)));
    // In order, since an answer can cite the result of an earlier turn.
    for (const run of runs.reverse()) await this.#add({ ...run, can_undo: run.can_undo || undefined }, run.status);
  }

  leave() {
    this.#leaving.abort();
  }

  latest(turn) {
    return turn.isPast ? { runs: [] } : get(`sessions/${encodeURIComponent(this.session)}/runs?limit=1`);
  }

  changed(turn) {
    if (turn.isPast) return;
    this.form.classList.toggle("busy", turn.isOpen);
    this.onChange();
  }

  async #add(run, status) {
    const turn = (this.#current = new Turn(run, this));
    turn.isPast = !["queued", "running", "waiting"].includes(status);
    this.turns.append(turn.node);
    this.changed(turn);
    const following = reporting(() => turn.follow())();
    if (turn.isPast) await following;
  }

  async #send(text) {
    if (!text.trim() || this.#isSending) return;
    this.#isSending = true;
    try {
      if (this.#current?.isOpen) {
        await post(`runs/${this.#current.id}/steer`, { text: text.trim() });
        if (this.input.value === text) this.input.value = "";
        return;
      }
      this.session ??= (await post("sessions")).id;
      history.replaceState(null, "", `#session=${encodeURIComponent(this.session)}`);
      const { run_id } = await post(`sessions/${encodeURIComponent(this.session)}/runs`, { input: text.trim(), attachments: this.tray.paths, can_answer: true });
      this.tray.clear();
      if (this.input.value === text) this.input.value = "";
      this.turns.querySelector(".welcome")?.remove();
      this.isAtBottom = true;
      await this.#add({ run_id, input: text }, "queued");
    } finally {
      this.#isSending = false;
    }
  }

  #composer() {
    const onkeydown = (event) => {
      // Safari ends a composition before its Enter arrives, and marks that key with 229 alone.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
      event.preventDefault();
      return this.#send(this.input.value);
    };
    const onpaste = (event) => {
      // A copied cell or paragraph comes with a picture of itself.
      if (!event.clipboardData.files.length || event.clipboardData.getData("text")) return;
      event.preventDefault();
      return this.tray.take([...event.clipboardData.files]);
    };
    this.input = h("textarea", { rows: 1, "aria-label": t("message"), placeholder: t("placeholder"), onkeydown, onpaste });
    const picker = filePicker((names) => this.tray.add(names));
    const send = iconButton("send", t("send"), () => this.#send(this.input.value));
    const stop = iconButton("stop", t("stop"), () => this.#current.cancel());
    send.classList.add("primary", "send");
    stop.classList.add("primary", "stop");
    this.form = h(".composer", picker, iconButton("clip", t("upload"), () => picker.click()), this.input, send, stop);
    return this.form;
  }

  #welcome() {
    const examples = [1, 2, 3].map((number) => t(`example${number}`));
    const choices = h(".examples", examples.map((text) => button("", text, () => this.#send(text))));
    return h(".welcome", h("img", { src: "console/icon.svg", alt: "" }), h("h2", t("welcome")), h("p", t("promise")), choices);
  }

  // New text scrolls into view, unless the reader has scrolled up.
  #keepAtBottom() {
    const { scroller } = this;
    let top = 0;
    this.isAtBottom = true;
    scroller.addEventListener("scroll", () => {
      const isNear = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
      this.isAtBottom = isNear || (this.isAtBottom && scroller.scrollTop >= top);
      top = scroller.scrollTop;
    });
    new ResizeObserver(() => this.isAtBottom && (scroller.scrollTop = scroller.scrollHeight)).observe(this.turns);
  }
}
