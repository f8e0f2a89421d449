// Tool calls and plans, as they appear in a turn.
import { blobAt, pathOf, sessionPath } from "./api.js";
import { button, count, h, reporting, table } from "./dom.js";
import { download } from "./preview.js";
import { bestPlace, markFigure } from "./receipts.js";
import { showSource, sourceList } from "./sources.js";
import { spoken, t } from "./words.js";

const MOST_CHARS = 20_000;

export async function picture(path, alt) {
  const blob = await blobAt(path).catch(() => null);
  return blob ? h("img", { src: URL.createObjectURL(new Blob([blob], { type: "image/png" })), alt }) : "";
}

const withSource = (cell, source) => (cell && source ? button(".link", cell, () => showSource(source, { digits: cell })) : cell);

// What a result shows below its call, by its kind.
const CARDS = {
  text: () => [],
  passages: () => [],
  table: ({ columns, rows, more, places, path }) => [
    table(columns, rows.map((row, at) => row.map((cell, column) => withSource(cell, places?.[at][column])))),
    more ? h("p.aside", spoken(more)) : "",
    path ? CARDS.file({ path }) : "",
  ],
  file: ({ path }) => h("p.aside", button(".link", t("download-named", path), () => download(path))),
  image: (data, { session }) =>
    picture(data.picture ? `${sessionPath(session)}/pictures/${data.picture}` : `files/${pathOf(data.path)}`, data.path),
};

// Any other kind is drawn by the script that its kit brings, if it brings one.
const cardFor = async (kind) =>
  Object.hasOwn(CARDS, kind) ? CARDS[kind] : (await import(`./cards/${encodeURIComponent(kind)}.js`)).default;

export class ToolCard {
  constructor({ name, arguments: given = {} }, chat) {
    this.name = name;
    this.chat = chat;
    const values = Object.entries(given).map(([key, value]) => (typeof value === "string" ? value : `${key}=${JSON.stringify(value)}`));
    const summary = h("summary", h("span.state"), h("b", name), h("span.gist", values.join(" · ").slice(0, 200)));
    this.details = h("details", summary, h("pre", JSON.stringify(given, null, 2).slice(0, MOST_CHARS)));
    this.node = h(".tool", { "data-outcome": "running" }, this.details);
  }

  finish({ text, length = text.length, outcome, kind, data, notes, sources }) {
    this.node.dataset.outcome = outcome;
    this.node.hidden = kind === "plan"; // the plan itself is shown in its place
    this.rows = kind === "table" ? data.rows : [];
    this.passages = kind === "passages" ? sources : [];
    this.result = h("pre.result", text.slice(0, MOST_CHARS));
    this.body = h("");
    const cut = length > MOST_CHARS ? h("p.aside", t("only-first-characters", count(MOST_CHARS))) : "";
    this.details.append(this.passages.length ? sourceList(sources) : "", this.result, cut);
    this.node.append(this.body, ...notes.map((note) => h("p.aside", spoken(note))));
    const draw = async () => [await (await cardFor(kind))(data, { h, table, session: this.chat.session })].flat();
    if (outcome === "ok") reporting(async () => this.body.append(...(await draw())))();
    else this.body.append(h("p.aside", spoken(text.slice(0, 300))));
  }

  // The same table twice in a row is noise. A figure's link still opens it.
  foldIfRepeatedIn(answer) {
    const cells = [...answer.querySelectorAll("td")].map((cell) => cell.textContent.trim());
    const own = this.rows?.flat().map((cell) => String(cell ?? "").trim());
    if (cells.length && cells.join() === own?.join()) this.result.before(this.body);
  }

  // Shows where the figure stands: its cell, its passage, or else its place in the result.
  reveal(figure) {
    const place = bestPlace(this.passages.map(({ text }) => h("", text)), figure);
    if (place) return showSource(this.passages[place.at], figure);
    let mark = markFigure(this.body.querySelector("tbody") ?? h(""), figure);
    if (!mark) {
      this.details.open = true;
      mark = markFigure(this.result, figure);
    }
    for (let box = (mark ?? this.node).closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
    (mark ?? this.node).scrollIntoView({ block: "center", inline: "nearest" });
    mark?.focus({ preventScroll: true });
  }
}

export const planCard = (items) =>
  h("ul.plan", items.map(({ text, status }) => h("li", { "data-status": status ?? "pending" }, text)));
