// The user's routines, each with its next time, its places, and what came of its last runs.
import { get, poll, post, put, remove } from "../api.js";
import { ask, checkbox, confirmed, field } from "../dialogs.js";
import { button, h, icon, iconButton, refill, status, toast, when, whenChanged } from "../dom.js";
import { addressOf } from "../route.js";
import { has, spoken, t } from "../words.js";
import { inWords, localZone, moment, TimeFields } from "./times.js";

const POLL_MS = 2000;

const pathOf = (name) => `routines/${encodeURIComponent(name)}`;

export default async function showRoutines({ node, signal }) {
  const list = h(".cards");
  const draw = whenChanged((all) => refill(list, all.map((each) => card(each, refresh)), !all.length && h("p.empty", t("no-routines"))));
  const refresh = async () => draw(await get("routines", { signal }));
  node.append(h(".toolbar", h("p.lead", t("routines-hint")), button(".primary", [icon("plus"), t("new-routine")], () => edit(null, refresh))), list);
  await refresh();
  poll(signal, POLL_MS, refresh);
}

function card(routine, refresh) {
  const { name, settings, caveats, firings } = routine;
  const { cron, zone, prompt, sources = [], to = [], next = [], paused, quiet, problem } = settings;
  const doing = (work) => () => work().then(refresh);
  const actions = [
    cron && button("", t("run-now"), doing(() => post(`${pathOf(name)}/run`).then(() => toast(t("routine-has-started", name))))),
    cron && button("", t(paused ? "resume" : "pause"), doing(() => post(`${pathOf(name)}/pause`, { paused: !paused }))),
    iconButton("pen", t("change-named", name), () => edit(routine, refresh)),
    iconButton("bin", t("delete-named", name), doing(async () => (await confirmed(t("delete-named", name), t("confirm-delete", name), t("delete"))) && remove(pathOf(name)))),
  ];
  const facts = cron && [
    [t("routine-when"), inWords(cron) + (zone === localZone ? "" : ` · ${zone}`)],
    [t("routine-next"), paused ? t("paused") : next.length ? moment(next[0]) : t("never-again")],
    [t("routine-goes-to"), [to.map(placeLabel).join(", ") || t("stays-here"), quiet && ` · ${t("only-when-there-is-news")}`]],
  ];
  const warnings = [!firings.length || !cron ? problem : "", ...caveats].filter(Boolean); // a run's trouble stands beside it
  return h(
    "section.card",
    { "data-key": name },
    h(".toolbar", h("h2", name), h(".row-actions", actions)),
    h("p.work", prompt || sources.join(" ")),
    h("dl.facts", facts?.map(([term, value]) => [h("dt", term), h("dd", value)])),
    warnings.map((text) => h("p.notice", spoken(text))),
    firings.length > 0 && [h("h3", t("last-results")), h("ul.firings", firings.map(firingOf))],
  );
}

function firingOf({ due, status: state, session_id, answer, error, deliveries }) {
  const time = session_id ? h("a", { href: addressOf("session", session_id) }, when(due)) : h("span", when(due));
  const delivery = ({ to, state, error }) => h("small", { "data-state": state }, t(`delivery.${state}`, placeLabel(to)), error && ` · ${spoken(error)}`);
  return h("li", time, status(state), h("", h("p.gist", error ? spoken(error) : answer.replace(/[#*`|]+/g, "")), deliveries.map(delivery)));
}

function placeLabel(handle) {
  const [, chat, kind, address] = /^(chat-)?([a-z]+):([^#]*)/.exec(handle);
  const channel = has(`channel.${kind}`) ? t(`channel.${kind}`) : kind;
  return kind === "mail" ? address : chat ? t("chat-in", channel) : `${channel} (${address})`;
}

async function edit(routine, refresh) {
  const { cron = "0 9 * * 1", zone = localZone, prompt = "", sources = [], to = [], quiet } = routine?.settings ?? {};
  const name = h("input", { required: true, maxlength: 60 });
  const work = h("textarea", { required: true, rows: 3, maxlength: 10_000, placeholder: t("work-example") }, prompt);
  const [times, places, isQuiet] = [new TimeFields(cron, zone), h("textarea", { rows: 2, spellcheck: "false" }), h("input", { type: "checkbox", checked: quiet })];
  const kept = to.map((value) => h("input", { type: "checkbox", checked: true, value }));
  const save = () => {
    const named = [...kept.filter(({ checked }) => checked).map(({ value }) => value), ...places.value.split(/[,;]?\s+|[，；]/).filter(Boolean)];
    const body = { ...times.value, prompt: work.value, to: named, quiet: isQuiet.checked };
    return routine ? put(pathOf(routine.name), body) : post(pathOf(name.value.trim().replace(/\s+/g, "-")), body);
  };
  const content = [
    !routine && field(t("name"), name),
    !sources.length && field(t("routine-work"), work),
    times.node,
    kept.map((box) => checkbox(t("send-to", placeLabel(box.value)), box)),
    field(t(kept.length ? "also-send-to" : "routine-goes-to"), places, t("places-hint")),
    checkbox(t("only-when-there-is-news"), isQuiet),
  ];
  if (await ask(routine ? t("change-named", routine.name) : t("new-routine"), content, t("save"), save)) await refresh();
}
