// The sidebar's list of sessions, and its search.
import { get } from "./api.js";
import { button, h, morph, status, when } from "./dom.js";
import { addressOf, route } from "./route.js";
import { t } from "./words.js";

const PAGE = 100;
const LEAD_CHARS = 8;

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
    const shown = sessions.slice(0, this.#limit).filter((each) => each.title || each.text).map((each) => entry(each, words));
    if (sessions.length > this.#limit) shown.push(button(".plain", t("older-sessions"), () => this.#more()));
    morph(this.#list, shown.length ? shown : [h("p.note", t(words ? "no-matching-session" : "no-sessions"))]);
  }

  #more() {
    this.#limit += PAGE;
    return this.refresh();
  }
}

function entry({ id, title, text, status: state, used_at }, words) {
  const name = [title && h("span", marked(title, words)), (words || !title) && text && h("span", marked(text, words))];
  const facts = h("small", when(used_at), ["waiting", "running", "failed"].includes(state) && status(state));
  return h("a", { href: addressOf("session", id), "aria-current": route.page === "session" && id === route.value && "page" }, name, facts);
}

// From shortly before the first word that was searched for, which a narrow line would otherwise cut off.
function marked(text, words) {
  const word = words.split(/\s/)[0];
  const at = word ? text.toLowerCase().indexOf(word.toLowerCase()) : -1;
  if (at < 0) return text;
  const lead = [...text.slice(0, at)];
  return [lead.length > LEAD_CHARS && "…", lead.slice(-LEAD_CHARS).join(""), h("mark", text.slice(at, at + word.length)), text.slice(at + word.length)];
}
