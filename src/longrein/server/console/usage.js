// Cost over time. Where nothing has a price, as with a local model, the bars show tokens.
import { get } from "./api.js";
import { count, h, money, panel } from "./dom.js";
import { table } from "./markdown.js";
import { t } from "./words.js";

const DAYS = 30;

export async function showUsage() {
  const { runs } = await get("runs?limit=1000");
  const byDay = Map.groupBy(runs, (run) => dayOf(new Date(run.started_at * 1000)));
  const sum = (day, field) => (byDay.get(day) ?? []).reduce((total, run) => total + (run[field] ?? 0), 0);
  const recent = Array.from({ length: DAYS }, (_, at) => dayOf(new Date(Date.now() - (DAYS - 1 - at) * 86_400_000)));
  const field = runs.some((run) => run.cost) ? "cost" : "total_tokens";
  const most = Math.max(...recent.map((day) => sum(day, field))) || 1;
  const bar = (day) => {
    const title = `${day}: ${(field === "cost" ? money : count)(sum(day, field))}`;
    return h("i", { title, style: { height: `${(100 * sum(day, field)) / most}%` } });
  };
  const costOf = (day) => money(byDay.get(day).some((run) => run.cost != null) ? sum(day, "cost") : null);
  const rows = [...byDay].map(([day, its]) => [day, count(its.length), count(sum(day, "total_tokens")), costOf(day)]);
  const unpriced = runs.filter((run) => run.cost == null).length;
  panel(
    t("usage"),
    h("h3", t(field === "cost" ? "cost" : "tokenCount")),
    h(".bars", { "aria-hidden": "true" }, recent.map(bar)),
    h(".axis", h("span", recent[0]), h("span", recent.at(-1))),
    table(["day", "runs", "tokenCount", "cost"].map(t), rows),
    h("p.note", t("usageNote", count(runs.length)), " ", unpriced ? t("unpriced", unpriced) : ""),
  );
}

const dayOf = (date) => date.toLocaleDateString("sv"); // YYYY-MM-DD, in the local zone
