// Cost over time. Where nothing has a price, as with a local model, the bars show tokens.
import { get } from "../api.js";
import { count, h, money, table } from "../dom.js";
import { t } from "../words.js";

const DAYS = 30;

export default async function showUsage({ node }) {
  const { days, daily_budget } = await get("usage");
  const total = (field) => days.reduce((sum, day) => sum + day[field], 0);
  const all = { day: t("total"), runs: total("runs"), total_tokens: total("total_tokens"), cost: total("cost"), unpriced_runs: total("unpriced_runs") };
  const row = ({ day, runs, total_tokens, cost, unpriced_runs }) => [day, count(runs), count(total_tokens), money(unpriced_runs && !cost ? null : cost)];
  const field = all.cost ? "cost" : "total_tokens";
  const parts = [
    h("h2", t(all.cost ? "cost" : "tokens")),
    bars(new Map(days.map((each) => [each.day, each[field]])), all.cost ? money : count),
    table(["day", "runs", "tokens", "cost"].map((name) => t(name)), [all, ...days].map(row)),
    all.unpriced_runs > 0 && h("p.note", t("unpriced-runs", all.unpriced_runs)),
    daily_budget != null && h("p.note", t("daily-budget", money(daily_budget))),
  ];
  node.append(h("", parts));
}

function bars(amounts, written) {
  const recent = Array.from({ length: DAYS }, (_, at) => dayOf(new Date(Date.now() - (DAYS - 1 - at) * 86_400_000)));
  const most = Math.max(...recent.map((day) => amounts.get(day) ?? 0)) || 1;
  const bar = (day, amount = amounts.get(day) ?? 0) => h("i", { title: `${day}: ${written(amount)}`, style: { height: `${(100 * amount) / most}%` } });
  return [h(".bars", { "aria-hidden": "true" }, recent.map((day) => bar(day))), h(".axis", h("span", recent[0]), h("span", recent.at(-1)))];
}

const dayOf = (date) => date.toLocaleDateString("sv"); // YYYY-MM-DD, in the local zone
