// A run's spans as a waterfall.
import { get } from "../api.js";
import { panel } from "../dialogs.js";
import { button, h, money, morph, seconds, tokens } from "../dom.js";
import { has, spoken, t } from "../words.js";

export async function showTrace(runId) {
  const [waterfall, trouble, known] = [h(".waterfall"), h("p.note.error", { role: "status" }), new Map()];
  if (!panel(t("trace"), trouble, waterfall)) return;
  while (waterfall.isConnected) {
    try {
      const root = await get(`runs/${runId}/trace`);
      trouble.textContent = "";
      for (const [at, row] of [rows(root, root, 0, known)].flat(Infinity).entries()) {
        if (waterfall.children[at] !== row) waterfall.insertBefore(row, waterfall.children[at] ?? null);
      }
      if (!["queued", "running", "waiting"].includes(root.status)) return;
    } catch ({ message, status }) {
      trouble.textContent = message;
      if (status < 429) return; // any other failure may pass, as when the service restarts
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

// A row that is `known` is brought up to date, so that it stays open.
function rows(span, root, depth, known) {
  const percent = (value) => `${Math.min(100, (100 * value) / (root.seconds || 1))}%`;
  const bar = h("i", { style: { left: percent(span.start - root.start), width: percent(span.seconds) } });
  const name = span.kind === "run" ? span.run_id : [span.name, span.details.aside].filter(Boolean).join(" · ");
  const status = span.status !== "ok" && h("em", spoken(span.status));
  const summary = h(
    "summary",
    h("span.name", { style: { paddingLeft: `${depth * 14}px` } }, h("small", spoken(span.kind)), name, status),
    h("span.track", bar),
    h("span.time", span.seconds ? seconds(span.seconds) : ""),
    h("span.spent", span.usage && `${tokens(span.usage)} · ${money(span.cost)}`),
  );
  const request = button(".link", t("show-request"), async () => {
    request.replaceWith(sentRequest(await get(`runs/${span.run_id}/requests/${span.seq}`)));
  });
  const facts = Object.entries(span.details).map(([key, value]) => fact(key, value));
  const key = [span.run_id, span.seq, span.kind, span.name].join();
  if (!known.has(key)) known.set(key, h("details", { "data-kind": span.kind }, h("summary"), h("dl"), span.kind === "model" && request));
  const row = known.get(key);
  morph(row.children[0], [...summary.childNodes]);
  morph(row.children[1], facts.flat());
  return [row, span.children.map((child) => rows(child, root, depth + 1, known))];
}

function sentRequest({ instructions, tools, messages, force }) {
  const said = ({ role, text, calls }) => {
    const made = role === "assistant" ? calls.map((call) => `${call.name} ${JSON.stringify(call.arguments ?? {})}`) : [];
    return fact(role, [text, ...made].join("\n").trim());
  };
  const offered = tools.map((tool) => JSON.stringify(tool)).join("\n");
  return h("dl.sent", fact(t("name.instructions"), instructions), fact(t("name.tools"), offered), messages.map(said), force && fact("force", force));
}

const fact = (key, value) => [h("dt", has(`fact.${key}`) ? t(`fact.${key}`) : key), h("dd", { tabindex: 0 }, h("pre", typeof value === "string" ? value : JSON.stringify(value, null, 2)))];
