// Whatever waits for the user, above every page.
import { get } from "./api.js";
import { h, refill, whenChanged } from "./dom.js";
import { addressOf, route } from "./route.js";
import { listed, spoken, t } from "./words.js";

export class Attention {
  node = h(".attention", { role: "status" });
  #show = whenChanged((lines) => refill(this.node, lines.map(([href, lead, text]) => h("a", { href, "data-key": href }, h("b", lead), h("span", text)))));

  async refresh() {
    const { asks, troubled_routines } = await get("waiting");
    const elsewhere = asks.filter(({ session_id }) => route.page !== "session" || session_id !== route.value);
    const lines = elsewhere.map(({ session_id, title, routine, text, is_question }) => [
      addressOf("session", session_id),
      t(is_question ? "needs-your-answer" : "needs-your-approval"),
      `${is_question ? text : spoken(text)} · ${routine ? t("routine-named", routine) : title}`,
    ]);
    const troubled = route.page === "routines" ? [] : troubled_routines.filter((name) => !asks.some(({ routine }) => routine === name));
    this.#show(troubled.length ? [...lines, [addressOf("routines"), t("routine-needs-a-look"), listed(troubled)]] : lines);
  }
}
