// Tool calls, approvals and plans, as they appear in a turn.
import { filePath, post, send } from "./api.js";
import { button, h, reporting } from "./dom.js";
import { download } from "./files.js";
import { table } from "./markdown.js";
import { sourceList } from "./sources.js";
import { t } from "./words.js";

const MOST_CHARS = 20_000;
const INVISIBLE = /(?![\n\t \u3000])[\p{C}\p{Z}]/gu;

// What a result shows below its call, by its kind.
const CARDS = {
  text: () => [],
  passages: () => [],
  table: ({ columns, rows, more }) => [table(columns, rows), more ? h("p.aside", more) : ""],
  file: ({ path }) => h("p.aside", button(".link", t("download", path), () => download(path))),
  async image({ path }) {
    const response = await send("GET", filePath(path)).catch(() => null); // it may have been undone
    if (!response) return [];
    return h("img", { src: URL.createObjectURL(new Blob([await response.blob()], { type: "image/png" })), alt: path });
  },
};

// Any other kind is drawn by the script that its kit brings, if it brings one.
const cardFor = async (kind) =>
  Object.hasOwn(CARDS, kind) ? CARDS[kind] : (await import(`./cards/${encodeURIComponent(kind)}.js`)).default;

export class ToolCard {
  constructor({ name, arguments: given = {} }) {
    this.name = name;
    const values = Object.values(given).map((value) => (typeof value === "string" ? value : JSON.stringify(value)));
    const summary = h("summary", h("span.state"), h("b", name), h("span.gist", values.join(" · ").slice(0, 200)));
    this.details = h("details", summary, h("pre", JSON.stringify(given, null, 2).slice(0, MOST_CHARS)));
    this.node = h(".tool", { "data-outcome": "running" }, this.details);
  }

  finish({ text, outcome, kind, data, notes, sources }) {
    this.node.dataset.outcome = outcome;
    this.node.hidden = kind === "plan"; // the plan itself is shown in its place
    this.result = h("pre.result", text.slice(0, MOST_CHARS));
    const body = h("");
    this.details.append(...(kind === "passages" ? [sourceList(sources)] : []), this.result);
    this.node.append(body, ...notes.map((note) => h("p.aside", note)));
    if (outcome !== "ok") body.append(h("p.aside", text.slice(0, 300)));
    else reporting(async () => body.append(...[await (await cardFor(kind))(data, { h, table })].flat()))();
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
}

export class ApprovalCard {
  constructor({ id, kind, title, preview, grant }, onDecided) {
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
    const isDiff = kind === "diff";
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

export class QuestionCard {
  constructor({ id, preview }, onAnswered) {
    const input = h("input", { "aria-label": t("yourAnswer"), placeholder: t("yourAnswer"), maxlength: 10_000, required: true });
    const posting = (path, body) => async (event) => {
      event.preventDefault();
      this.actions.disabled = true;
      try {
        await post(path, body());
      } finally {
        this.actions.disabled = false;
        onAnswered();
      }
    };
    const skip = button("", t("skip"), posting(`approvals/${id}`, () => ({ decision: "deny" })));
    this.actions = h("fieldset.actions", input, h("button.primary", t("answer")), skip);
    const onsubmit = posting(`questions/${id}`, () => ({ text: input.value }));
    this.node = h("form.approval", { onsubmit }, h("h3", preview), this.actions);
  }

  close = ApprovalCard.prototype.close;
}

export const planCard = (items) =>
  h("ul.plan", items.map(({ text, status }) => h("li", { "data-status": status ?? "pending" }, text)));
