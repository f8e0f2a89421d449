// Tool calls, approvals and plans, as they appear in a turn.
import { filePath, post, send } from "./api.js";
import { button, h, reporting } from "./dom.js";
import { download } from "./files.js";
import { table } from "./markdown.js";
import { t } from "./words.js";

const MOST_CHARS = 20_000;
const INVISIBLE = /(?![\n\t \u3000])[\p{C}\p{Z}]/gu;

export class ToolCard {
  constructor({ name, arguments: given = {} }) {
    this.name = name;
    const values = Object.values(given).map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
    const summary = h("summary", h("span.state"), h("b", name), h("span.gist", values.join(" · ").slice(0, 200)));
    this.details = h("details", summary, h("pre", JSON.stringify(given, null, 2).slice(0, MOST_CHARS)));
    this.node = h(".tool", { "data-outcome": "running" }, this.details);
  }

  finish({ text, outcome }) {
    this.node.dataset.outcome = outcome;
    this.result = h("pre.result", text.slice(0, MOST_CHARS));
    this.details.append(this.result);
    const result = outcome === "ok" ? parsed(text) : {};
    if (outcome !== "ok") this.node.append(h("p.aside", text.slice(0, 300)));
    if (Array.isArray(result.columns) && Array.isArray(result.rows) && result.rows.every(Array.isArray)) {
      const asText = (cell) => (cell == null ? null : String(cell));
      this.node.append(table(result.columns.map(asText), result.rows.map((row) => row.map(asText))));
    }
    if (this.name === "chart" && result.path) reporting(() => this.#showChart(result.path))();
    if (this.name === "sql_export" && result.path) {
      this.node.append(h("p.aside", button(".link", t("download", result.path), () => download(result.path))));
    }
    const notes = [result.notes, result.note, result.truncated].flat().filter((each) => typeof each === "string");
    this.node.append(...notes.map((note) => h("p.aside", note)));
  }

  // Opens the result, with the figure marked where it is written the same way.
  reveal(figure) {
    const text = this.result.textContent;
    const written = [figure, figure.replaceAll(",", "")].find((each) => text.includes(each));
    const at = text.indexOf(written);
    if (written) this.result.replaceChildren(text.slice(0, at), h("mark", written), text.slice(at + written.length));
    this.details.open = true;
    this.details.firstChild.focus();
    this.node.scrollIntoView({ block: "center", behavior: "smooth" });
  }

  async #showChart(path) {
    const response = await send("GET", filePath(path)).catch(() => null); // it may have been undone
    if (!response) return;
    const source = URL.createObjectURL(new Blob([await response.blob()], { type: "image/png" }));
    this.node.append(h("img", { src: source, alt: path }));
  }
}

export class ApprovalCard {
  constructor({ id, tool, title, preview, grant }, onDecided) {
    const reason = h("input", { "aria-label": t("reason"), placeholder: t("reason"), maxlength: 2000 });
    const decide = (answer) => async () => {
      this.actions.disabled = true;
      try {
        await post(`approvals/${id}`, answer());
      } finally {
        this.actions.disabled = false;
        onDecided();
      }
    };
    const forSession = button("", t("approveSession"), decide(() => ({ decision: "approve", for_session: true })));
    forSession.title = grant;
    this.actions = h(
      "fieldset.actions",
      button(".primary", t("approve"), decide(() => ({ decision: "approve" }))),
      grant && forSession,
      reason,
      button(".danger", t("deny"), decide(() => ({ decision: "deny", reason: reason.value }))),
    );
    const isDiff = tool === "files_write" || tool === "files_edit";
    const lines = preview.replace(INVISIBLE, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`).split("\n");
    const look = (line) => (isDiff && { "+": ".added", "-": ".removed", "@": ".hunk" }[line[0]]) || "";
    const shown = h("pre.diff", { tabindex: 0 }, lines.slice(isDiff ? 2 : 0).map((line) => h(look(line), line || " ")));
    this.node = h("section.approval", h("h3", t(title).replace(/^(Change|Create)\b/, t)), shown, this.actions);
  }

  close(verdict) {
    if (!this.node.contains(this.actions)) return;
    this.node.classList.add("closed");
    this.actions.replaceWith(h("p.aside", verdict));
  }
}

export const planCard = (items) =>
  h("ul.plan", items.map(({ text, status }) => h("li", { "data-status": status ?? "pending" }, text)));

// Numbers keep the digits that they were written with, which a double would round.
function parsed(text) {
  try {
    return JSON.parse(text, (_, value, context) => (typeof value === "number" && context?.source) || value) ?? {};
  } catch {
    return {};
  }
}
