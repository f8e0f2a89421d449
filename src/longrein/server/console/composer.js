// The box to write in, with its attachments and its draft.
import { button, h, iconButton } from "./dom.js";
import { draftOf, forgetDraft, keepDraft } from "./draft.js";
import { Tray } from "./tray.js";
import { filePicker } from "./upload.js";
import { t } from "./words.js";

// randomUUID exists only on a secure page, and a service on a local network is seldom one.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Composer {
  #isSending = false;
  #attempt; // a message that was sent with no reply yet. Sent again, it has the same key, and so starts no second run
  #insteadOf = "";

  constructor(session, { onSend, onStop }) {
    const draft = draftOf(session);
    this.session = session;
    this.onSend = onSend;
    [this.#attempt, this.#insteadOf] = [draft.attempt, draft.insteadOf ?? ""];
    this.tray = new Tray(draft.paths ?? [], () => this.#keep());
    const handlers = { oninput: () => this.#keep(), onkeydown: (event) => this.#press(event), onpaste: (event) => this.#paste(event) };
    this.input = h("textarea", { rows: 1, "aria-label": t("message"), ...handlers }, draft.text);
    const picker = filePicker((files) => this.tray.take(files));
    // Stop has a place of its own, so that a second press on Send cannot land on it.
    this.stop = iconButton("stop", t("stop"), onStop);
    this.stop.classList.add("stop");
    const send = iconButton("send", t("send"), () => this.send());
    send.classList.add("primary");
    this.editing = h("p.note.editing", t("replaces-question"), " ", button(".link", t("cancel"), () => this.edit("", "", [])));
    const box = h(".composer", picker, iconButton("clip", t("upload-files"), () => picker.click()), this.input, this.stop, send);
    this.node = h(".writing", this.editing, this.tray.node, box);
    this.showBusy(false);
    this.editing.hidden = !this.#insteadOf;
  }

  focus() {
    this.input.focus();
    this.input.setSelectionRange(this.input.value.length, this.input.value.length);
  }

  showBusy(isBusy) {
    this.stop.hidden = !isBusy;
    this.input.placeholder = t(isBusy ? "steering-hint" : "composer-hint");
  }

  moveTo(session) {
    forgetDraft(this.session);
    this.session = session;
    this.#keep();
  }

  edit(runId, text, paths) {
    [this.#insteadOf, this.input.value] = [runId, text];
    this.tray.show(paths);
    this.focus();
  }

  // A run has started. It may be this box's own, whose reply was lost.
  saw(key) {
    if (key === this.#attempt?.key) this.#sent();
  }

  async send(typed = this.input.value) {
    // With nothing typed, the message is the files' paths, and those are known only once they are uploaded.
    if (!typed.trim()) await this.tray.uploaded;
    const text = typed.trim() ? typed : this.tray.paths.join(", ");
    if (!text.trim() || this.#isSending) return;
    const isRepeat = this.#attempt?.text === text;
    if (!isRepeat) this.#attempt = { text, key: newKey() };
    const { key } = this.#attempt;
    this.#keep();
    this.#isSending = true;
    try {
      await this.tray.uploaded;
      await this.onSend({ input: text.trim(), attachments: this.tray.paths, instead_of: this.#insteadOf }, key, isRepeat);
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
    [this.#attempt, this.#insteadOf] = [undefined, ""];
    this.tray.show([]);
  }

  #keep() {
    this.editing.hidden = !this.#insteadOf;
    keepDraft(this.session, { text: this.input.value, paths: this.tray.paths, attempt: this.#attempt, insteadOf: this.#insteadOf });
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
    return this.tray.take([...event.clipboardData.files]);
  }
}
