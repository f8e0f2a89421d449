// The box to write in, with its attachments and its draft.
import { button, h, iconButton } from "../dom.js";
import { draftOf, forgetDraft, keepDraft } from "../draft.js";
import { Tray } from "./tray.js";
import { filePicker, named } from "../files/upload.js";
import { t } from "../words.js";

// randomUUID exists only on a secure page, and a service on a local network is seldom one.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Composer {
  #isSending = false;
  #attempt; // a message that was sent with no reply yet. Sent again, it has the same key, and so arrives only once
  #editing; // the run whose question is in the box, and the draft that has made way for it

  constructor(session, { onSend, onStop }) {
    const draft = draftOf(session);
    this.session = session;
    this.onSend = onSend;
    [this.#attempt, this.#editing] = [draft.attempt, draft.editing];
    this.tray = new Tray(draft.paths ?? [], () => this.#keep());
    const handlers = { oninput: () => this.#keep(), onkeydown: (event) => this.#press(event), onpaste: (event) => this.#paste(event) };
    this.input = h("textarea", { rows: 1, "aria-label": t("message"), ...handlers }, draft.text);
    const picker = filePicker((files) => this.tray.take(files));
    // Stop has a place of its own, so that a second press on Send cannot land on it.
    this.stop = iconButton("stop", t("stop"), onStop, ".stop");
    const send = iconButton("send", t("send"), () => this.send(), ".primary");
    this.editing = h("p.note.editing", t("replaces-question"), " ", button(".link", t("cancel"), () => this.#stopEditing()));
    const box = h(".composer", picker, iconButton("clip", t("upload-files"), () => picker.click()), this.input, this.stop, send);
    this.node = h(".writing", this.editing, this.tray.node, box);
    this.showPurpose("asking");
    this.editing.hidden = !this.#editing;
  }

  focus() {
    this.input.focus();
    this.input.setSelectionRange(this.input.value.length, this.input.value.length);
  }

  // What a message is for just now: "asking", "steering" or "answering".
  showPurpose(purpose) {
    if (purpose === "asking" && document.activeElement === this.stop) this.input.focus();
    this.stop.hidden = purpose === "asking";
    this.input.placeholder = t({ asking: "composer-hint", steering: "steering-hint", answering: "answering-hint" }[purpose]);
  }

  moveTo(session) {
    forgetDraft(this.session);
    this.session = session;
    this.#keep();
  }

  edit(runId, text, paths) {
    this.#editing = { text: this.input.value, paths: this.tray.paths, ...this.#editing, runId };
    this.input.value = text;
    this.tray.show(paths);
    this.focus();
  }

  // A message has arrived. It may be this box's own, whose reply was lost.
  saw(key) {
    if (key && key === this.#attempt?.key) this.#sent();
  }

  async send(typed = this.input.value) {
    if (this.#isSending) return;
    this.#isSending = true;
    try {
      await this.tray.settled();
      const text = typed.trim() ? typed : this.tray.paths.join(", ");
      if (!text.trim()) return;
      if (this.#attempt?.text !== text) this.#attempt = { text, key: newKey() };
      await this.onSend({ input: text.trim(), attachments: this.tray.paths, instead_of: this.#editing?.runId ?? "" }, this.#attempt, () => this.#keep());
      this.#sent();
    } catch (error) {
      if (error.status) this.#attempt = undefined; // it arrived, and was refused
      throw error;
    } finally {
      this.#isSending = false;
    }
  }

  #sent() {
    if (!this.#attempt) return;
    if (this.input.value.startsWith(this.#attempt.text)) this.input.value = this.input.value.slice(this.#attempt.text.length);
    this.#attempt = undefined;
    if (this.#editing) this.#stopEditing(this.input.value);
    else this.tray.show([]);
  }

  #stopEditing(typedSince = "") {
    const { text, paths } = this.#editing;
    [this.#editing, this.input.value] = [undefined, text + typedSince];
    this.tray.show(paths);
    this.focus();
  }

  #keep() {
    this.editing.hidden = !this.#editing;
    keepDraft(this.session, { text: this.input.value, paths: this.tray.paths, attempt: this.#attempt, editing: this.#editing });
  }

  #press(event) {
    // Safari ends a composition before its Enter arrives, and marks that key with 229 alone.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    return this.send();
  }

  #paste(event) {
    // A copied cell or paragraph comes with a picture of itself.
    if (!event.clipboardData.files.length || event.clipboardData.getData("text")) return;
    event.preventDefault();
    return this.tray.take([...event.clipboardData.files].map(named));
  }
}
