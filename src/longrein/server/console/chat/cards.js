// Tool calls and plans, as they appear in a turn.
import { blobAt, pathOf, sessionPath } from "../api.js";
import { button, count, h, reporting, table } from "../dom.js";
import { bestPlace, markFigure } from "../receipts.js";
import { placeOf, showSource, sourceList } from "../files/sources.js";
import { highlight } from "../notation.js";
import { has, spoken, t } from "../words.js";
import { did, doing } from "./phrases.js";

const MOST_CHARS = 20_000;
const LANGUAGES = { sql: "sql", code: "python", command: "bash" }; // of arguments, by name
const OWN_HEADINGS = ["docs_compare", "docs_extract", "docs_fill", "sheet_edit"]; // any other table's are the user's
const UNDONE = { denied: "step-denied", skipped: "step-skipped", repeat: "step-skipped", timeout: "step-timed-out", unknown: "step-interrupted" };

export async function picture(path, alt) {
  const blob = await blobAt(path).catch(() => null);
  return blob ? h("img", { src: URL.createObjectURL(new Blob([blob], { type: "image/png" })), alt }) : "";
}

const withSource = (cell, source, at) => (cell && source ? button(".link", cell, () => showSource(source, { at, figure: { digits: cell } })) : cell);

function differenceOf([where, kind, figures, marked]) {
  const parts = marked.split(/(\[-.*?-\]|\{\+.*?\+\})/s).map((part, at) => (at % 2 ? h(part[0] === "[" ? "del.removed" : "ins.added", part.slice(2, -2)) : part));
  return [placeOf(where), t(`difference.${kind}`), figures, parts];
}

// What a result shows below its call, by its kind.
const CARDS = {
  text: () => [],
  passages: () => [],
  file: () => [], // the turn links to it
  table: ({ columns, rows, more, places }, { at, tool }) => [
    table(
      columns.map((name) => (OWN_HEADINGS.includes(tool) && has(`column.${name}`) ? t(`column.${name}`) : name)),
      rows.map((row, line) => (tool === "docs_compare" ? differenceOf(row) : row.map((cell, column) => withSource(cell, places?.[line][column], at)))),
    ),
    more ? h("p.aside", t("first-rows-shown", count(rows.length))) : "",
  ],
  image: (data, { session }) =>
    picture(data.picture ? `${sessionPath(session)}/pictures/${data.picture}` : `files/${pathOf(data.path)}`, data.path),
};

// Any other kind is drawn by the script that its kit brings, if it brings one.
const cardFor = async (kind) =>
  Object.hasOwn(CARDS, kind) ? CARDS[kind] : (await import(`../cards/${encodeURIComponent(kind)}.js`)).default;

export class ToolCard {
  #phrase = h("span.gist");

  constructor(call, chat) {
    this.call = call;
    this.chat = chat;
    this.#phrase.textContent = doing(call);
    const given = Object.entries(call.arguments ?? {}).map(([key, value]) => [h("dt", key), h("dd", argumentOf(key, value))]);
    const ontoggle = () => highlight(this.details.querySelectorAll("pre[data-language]"));
    const inside = h("dl.given", h("dt", t("tool")), h("dd", h("pre", call.name)), given);
    this.details = h("details", { ontoggle }, h("summary", h("span.state", { "aria-hidden": "true" }), this.#phrase), inside);
    this.node = h(".tool", { "data-outcome": "running" }, this.details);
  }

  get phrase() {
    return this.#phrase.textContent;
  }

  finish(event) {
    const { text, length = text.length, outcome, kind, data, notes, sources, at } = event;
    this.node.dataset.outcome = outcome;
    this.node.hidden = kind === "plan" || this.call.name === "ask_user"; // the plan or the question is shown in its place
    this.#phrase.textContent = outcome === "ok" ? did(this.call, event) : `${this.phrase} · ${t(UNDONE[outcome] ?? "step-failed")}`;
    this.at = at;
    this.rows = kind === "table" ? data.rows : [];
    this.passages = passagesOf(event);
    this.result = h("pre.result", { tabindex: 0 }, text.slice(0, MOST_CHARS));
    this.body = h(".shown");
    const cut = length > MOST_CHARS ? h("p.aside", t("only-first-characters", count(MOST_CHARS))) : "";
    this.details.append(kind === "passages" ? sourceList(sources, at) : "", h("p.aside", t("model-was-told")), this.result, cut);
    const told = [...(this.node.closest(".turn")?.querySelectorAll(".tool > .aside") ?? [])].map(({ textContent }) => textContent);
    this.node.append(this.body, ...notes.map(spoken).filter((note) => !told.includes(note)).map((note) => h("p.aside", note)));
    if (this.rows.flat().length === 1) this.#fold(); // one figure is no table, and the answer links to it
    const draw = async () => [await (await cardFor(kind))(data, { h, table, at, tool: this.call.name, session: this.chat.session })].flat();
    if (outcome === "ok") reporting(async () => this.body.append(...(await draw())))();
  }

  // The same table twice in a row is noise. A figure's link still opens it.
  foldIfRepeatedIn(answer) {
    const cells = [...answer.querySelectorAll("td")].map((cell) => cell.textContent.trim());
    const own = this.rows?.flat().map((cell) => String(cell ?? "").trim());
    if (cells.length && cells.join() === own?.join()) this.#fold();
  }

  #fold() {
    this.details.querySelector(".given").after(this.body);
  }

  // Shows where the figure stands: its cell, its passage, or else its place in the result.
  reveal(figure) {
    const place = bestPlace(this.passages.map(({ text }) => h("", text)), figure);
    if (place) return showSource(this.passages[place.at], { at: this.at, figure });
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

function argumentOf(key, value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return h("pre", { tabindex: 0, "data-language": Object.hasOwn(LANGUAGES, key) && LANGUAGES[key] }, text.slice(0, MOST_CHARS));
}

// Those that a search found, or the pages that were read, each with its lines of the result.
function passagesOf({ kind, sources, text }) {
  if (kind === "passages") return sources;
  const paged = sources.filter(({ page, lines }) => page && lines);
  const lines = paged.length ? [...text.matchAll(/^(\d+)\| (.*)$/gm)] : [];
  const textOf = ([first, last]) => lines.filter(([, number]) => first <= number && number <= last).map((line) => line[2]).join("\n");
  return paged.map((source) => ({ ...source, text: textOf(source.lines) }));
}

export const planCard = (items) =>
  h("ul.plan", items.map(({ text, status }) => h("li", { "data-status": status ?? "pending" }, text)));
