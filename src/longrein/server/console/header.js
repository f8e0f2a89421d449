// The open session's title, and what can be done to the session as a whole.
import { blobAt, post, send, sessionPath } from "./api.js";
import { h, iconButton, save } from "./dom.js";
import { forgetDraft } from "./draft.js";
import { route } from "./route.js";
import { t } from "./words.js";

export class Header {
  #title = h("h1");
  #model = h("span.model");

  constructor(openMenu, onChange) {
    this.onChange = onChange;
    const menu = iconButton("menu", t("sessions"), openMenu);
    menu.classList.add("menu");
    this.actions = h(
      ".session-actions",
      iconButton("pen", t("rename-session"), () => this.#rename()),
      iconButton("down", t("export-session"), () => this.#export()),
      iconButton("bin", t("delete-session"), () => this.#delete()),
    );
    this.node = h("header", menu, this.#title, this.#model, this.actions);
  }

  show(title) {
    this.#title.textContent = title || (route.session ? "" : t("new-chat"));
    this.actions.hidden = !title;
    document.title = title ? `${title.slice(0, 60)} · Longrein` : "Longrein";
  }

  showModel(name) {
    this.#model.textContent = name.endsWith(".gguf") ? name.split("/").pop() : name;
  }

  async #rename() {
    const { session } = route;
    const wanted = prompt(t("rename-session"), this.#title.textContent);
    if (wanted === null) return;
    const { title } = await post(`${sessionPath(session)}/title`, { title: wanted.slice(0, 200) });
    if (session === route.session) this.show(title);
    await this.onChange();
  }

  async #export() {
    save(await blobAt(`${sessionPath(route.session)}/export`), `${this.#title.textContent.slice(0, 40).trim()}.md`);
  }

  async #delete() {
    const { session } = route;
    if (!confirm(t("confirm-delete", this.#title.textContent))) return;
    await send("DELETE", sessionPath(session));
    forgetDraft(session);
    if (session === route.session) route.open(null);
  }
}
