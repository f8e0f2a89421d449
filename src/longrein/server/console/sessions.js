// The sidebar's list of sessions, and its search.
import { get } from "./api.js";
import { button, h, morph, when } from "./dom.js";
import { addressOf, route } from "./route.js";
import { statusText, t } from "./words.js";

const PAGE = 100;

export class SessionList {
  #limit = PAGE;
  #listings = 0;
  #list = h("nav", { "aria-label": t("sessions") });
  #search = h("input", { type: "search", "aria-label": t("search-sessions"), placeholder: t("search-sessions"), oninput: () => this.refresh() });
  node = h(".sessions", this.#search, this.#list);

  async refresh() {
    const [number, words] = [++this.#listings, this.#search.value.trim().slice(0, 200)];
    const { sessions } = await get(`sessions?q=${encodeURIComponent(words)}&limit=${this.#limit + 1}`);
    if (number !== this.#listings) return; // a later search has overtaken it
    const shown = sessions.slice(0, this.#limit).filter((each) => each.title || each.text).map(entry);
    if (sessions.length > this.#limit) shown.push(button(".plain", t("older-sessions"), () => this.#more()));
    morph(this.#list, shown.length ? shown : [h("p.note", t(words ? "no-matching-session" : "no-sessions"))]);
  }

  #more() {
    this.#limit += PAGE;
    return this.refresh();
  }
}

function entry({ id, title, text, status, used_at }) {
  const state = ["waiting", "running", "failed"].includes(status) && h("span.status", { "data-status": status }, statusText(status));
  return h("a", { href: addressOf(id), "aria-current": id === route.session && "page" }, h("span", title || text), h("small", when(used_at), state));
}
