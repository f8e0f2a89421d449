// Who may use the service, with each one's budget and chat accounts.
import { get, post } from "../api.js";
import { ask, checkbox, confirmed, field, tell } from "../dialogs.js";
import { button, copyButton, h, icon, iconButton, money, refill, select } from "../dom.js";
import { t } from "../words.js";

const PATH = "settings/users";
const BOTS = ["feishu", "dingtalk", "wecom", "telegram"];

export async function showUsers(node) {
  const list = h(".rows");
  const refresh = async () => refill(list, (await get(PATH)).map((user) => row(user, (work) => () => work(user).then(refresh))));
  node.append(h(".toolbar", h("p.lead", t("users-hint")), button(".primary", [icon("plus"), t("add-user")], () => add().then(refresh))), list);
  await refresh();
}

// `doing` makes a handler of what is to be done to the user.
function row({ name, daily_budget, spent_today, accounts }, doing) {
  const spent = daily_budget === null ? t("spent-today", money(spent_today)) : t("spent-of-budget", money(spent_today), money(daily_budget));
  const account = (each) => h("span.chip", each, iconButton("close", t("remove-named", each), doing(() => post(`${PATH}/unlink`, { account: each }))));
  const actions = [
    button(".plain", t("link-account"), doing(link)),
    name && [button(".plain", t("budget"), doing(setBudget)), button(".plain", t("new-link"), doing(renew)), iconButton("bin", t("remove-named", name), doing(drop))],
  ];
  return h(".wrapping", { "data-key": name }, h(".about", h("b", name || t("owner")), h("small", spent), accounts.map(account)), h(".row-actions", actions));
}

const budgetInput = (value) => h("input", { type: "number", min: 0, step: "any", value });
const budgetField = (input) => field(t("daily-budget-field"), input, t("budget-hint"));
const budgetIn = ({ value }) => (value === "" ? null : Number(value));

async function add() {
  const [name, budget] = [h("input", { required: true, maxlength: 200 }), budgetInput(null)];
  let reply;
  const submit = async () => (reply = await post(PATH, { name: name.value, daily_budget: budgetIn(budget) }));
  if (await ask(t("add-user"), [field(t("name"), name), budgetField(budget)], t("add-user"), submit)) showLink(name.value, reply);
}

function setBudget({ name, daily_budget }) {
  const budget = budgetInput(daily_budget);
  return ask(t("budget-of", name), budgetField(budget), t("save"), () => post(`${PATH}/budget`, { name, daily_budget: budgetIn(budget) }));
}

async function renew({ name }) {
  if (await confirmed(t("new-link"), t("new-link-hint", name), t("new-link"))) showLink(name, await post(`${PATH}/token`, { name }));
}

function showLink(name, { token }) {
  const link = `${location.origin}${location.pathname}#token=${token}`;
  const isOnlyHere = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname);
  tell(t("link-for", name), h("p", t("link-hint")), h("pre.secret", link), copyButton(t("copy-link"), () => link), isOnlyHere && h("p.note", t("link-only-here")));
}

function link({ name }) {
  const [channel, id] = [select(BOTS.map((each) => [each, t(`channel.${each}`)]), BOTS[0]), h("input", { required: true, maxlength: 200 })];
  const content = [field(t("channel"), channel), field(t("account-id"), id, t("account-id-hint"))];
  return ask(t("link-account"), content, t("save"), () => post(`${PATH}/link`, { name, account: `${channel.value}:${id.value.trim()}` }));
}

function drop({ name }) {
  const erase = h("input", { type: "checkbox" });
  const content = [h("p", t("remove-user-hint", name)), checkbox(t("erase-user"), erase)];
  return ask(t("remove-named", name), content, t("remove"), () => post(`${PATH}/remove`, { name, erase: erase.checked }), ".danger");
}
