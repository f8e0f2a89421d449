// The open page's title and actions, and those that a conversation and a grid share, since both are sessions.
import { post, remove, sessionPath } from "./api.js";
import { askText, confirmed } from "./dialogs.js";
import { h, iconButton } from "./dom.js";
import { forgetDraft } from "./draft.js";
import { route } from "./route.js";
import { t } from "./words.js";

export class Header {
  #title = h("h1", { tabindex: -1 });
  #actions = h(".page-actions");

  constructor(openMenu) {
    this.node = h("header", iconButton("menu", t("menu"), openMenu, ".menu"), this.#title, this.#actions);
  }

  get title() {
    return this.#title.textContent;
  }

  set title(text) {
    if (text === this.title) return;
    this.#title.textContent = text;
    document.title = `${text.slice(0, 60)} · Longrein`;
  }

  showActions(...nodes) {
    this.#actions.replaceChildren(...nodes);
  }

  focus() {
    this.#title.focus();
  }

  renameButton(label, sessionOf, then = () => {}) {
    const rename = async (title) => {
      this.title = (await post(`${sessionPath(sessionOf())}/title`, { title })).title;
      then();
    };
    return iconButton("pen", label, () => askText(label, t("title"), this.title.slice(0, 200), rename));
  }

  deleteButton(label, sessionOf) {
    return iconButton("bin", label, async () => {
      if (!(await confirmed(label, t("confirm-delete", this.title), t("delete")))) return;
      await remove(sessionPath(sessionOf()));
      forgetDraft(sessionOf());
      route.open(route.page);
    });
  }
}
