// The bots and the mail server. Their saved settings are never shown, only replaced.
import { get, poll, put, remove } from "../api.js";
import { ask, confirmed, field } from "../dialogs.js";
import { button, h, refill, whenChanged } from "../dom.js";
import { has, spoken, t } from "../words.js";

const POLL_MS = 3000;
const PATH = "settings/channels";

export async function showChannels(node, signal) {
  const list = h(".rows");
  const draw = whenChanged((channels) => refill(list, channels.map((each) => row(each, refresh))));
  const refresh = async () => draw(await get(PATH, { signal }));
  node.append(h("p.lead", t("channels-hint")), list);
  await refresh();
  poll(signal, POLL_MS, async () => node.isConnected && refresh());
}

function row(channel, refresh) {
  const { name, is_on, fault, strangers } = channel;
  const label = t(`channel.${name}`);
  const turnOff = async () => (await confirmed(label, t("turn-off-hint"), t("turn-off"))) && remove(`${PATH}/${name}`).then(refresh);
  const state = h("small.status", { "data-status": fault ? "failed" : is_on ? "ok" : "off" }, fault ? spoken(fault) : t(is_on ? "channel-on" : "channel-off"));
  const unknown = strangers.length > 0 && h("small.whole-line", t("strangers", strangers.join(", ")));
  const actions = [button("", t(is_on ? "change" : "set-up"), () => setUp(channel).then(refresh)), is_on && button(".danger", t("turn-off"), turnOff)];
  return h("", { "data-key": name }, h(".about", h("b", label), state, unknown), h(".row-actions", actions));
}

function setUp({ name, is_on, required, optional }) {
  const inputs = [...required, ...optional].map((setting) => {
    const type = /SECRET|TOKEN/.test(setting) ? "password" : "text";
    return h("input", { name: setting, type, required: required.includes(setting), autocomplete: "off", spellcheck: "false" });
  });
  const fields = inputs.map((input) => field(t(`setting.${input.name}`), input, has(`hint.${input.name}`) && t(`hint.${input.name}`)));
  const save = () => put(`${PATH}/${name}`, { values: Object.fromEntries(inputs.map((input) => [input.name, input.value])) });
  return ask(t(`channel.${name}`), [is_on && h("p.note", t("give-all-again")), fields], t("try-and-save"), save);
}
