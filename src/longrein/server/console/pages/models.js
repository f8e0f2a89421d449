// The models that are set up, and the two ways to add one: with a key, or on this computer.
import { me, refreshMe } from "../account.js";
import { get, poll, post } from "../api.js";
import { modelLabel } from "../chat/model.js";
import { confirmed, field, form } from "../dialogs.js";
import { button, bytes, h, iconButton, refill, select, toast, whenChanged } from "../dom.js";
import { route } from "../route.js";
import { spoken, t } from "../words.js";

const POLL_MS = 400;
const PATH = "settings/models";

export async function showModels(node, signal) {
  const [list, progress, isFirst] = [h(".rows"), h(".adding", { role: "status" }), !me.models.length];
  let models = await get(PATH);
  const drawList = whenChanged(({ names, usual, fixed_by }) => {
    refill(list, names.map((name) => row(name, usual, fixed_by, refresh)), fixed_by && h("p.note", t("usual-model-fixed", fixed_by)));
  });
  const refresh = async (added = models.adding?.name) => {
    models = await get(PATH, { signal });
    drawList({ ...models, adding: null });
    progress.replaceChildren(progressOf(models.adding));
    if (models.adding) return;
    await refreshMe();
    if (!added) return;
    if (isFirst && me.models.length) route.open("session");
    toast(t("model-is-ready", modelLabel(added)));
  };
  const add = async (body) => {
    await post(PATH, body);
    await refresh(body.name);
    progress.scrollIntoView({ block: "nearest" });
  };
  const local = [h("p", t("local-model-hint")), button(".primary", t("download-local-model"), () => add({ name: "local" }))];
  const offers = [h("section.card", h("h2", t("with-a-key")), keyForm(models.providers, add)), h("section.card", h("h2", t("on-this-computer")), local)];
  node.append(list, progress, h(".offers", offers));
  await refresh();
  poll(signal, POLL_MS, async () => node.isConnected && models.adding && !models.adding.error && refresh());
}

function row(name, usual, fixedBy, refresh) {
  const label = modelLabel(name);
  const change = (what) => post(`${PATH}/${what}`, { name }).then(() => refresh(""));
  const drop = async () => (await confirmed(t("remove-named", label), t("remove-model-hint"), t("remove"))) && change("remove");
  const actions = [!fixedBy && button("", t("make-usual"), () => change("usual")), iconButton("bin", t("remove-named", label), drop)];
  return h("", { "data-key": name }, h(".about", label), name === usual ? h("span.badge", t("usual")) : actions);
}

function progressOf(adding) {
  if (!adding) return "";
  const { name, task, done, total, error } = adding;
  if (error) return h("p.notice.error", t("model-not-added", modelLabel(name), spoken(error)));
  const share = total >= 1e6 ? t("done-of", bytes(done), bytes(total)) : `${Math.floor((100 * done) / total)}%`;
  const words = total ? `${t(task.startsWith("Downloading") ? "downloading" : "preparing-model")} · ${share}` : t("trying-model", modelLabel(name));
  return h("p.notice", words, h("progress", { value: total ? done : null, max: total || 1, "aria-label": words }));
}

function keyForm(providers, add) {
  const provider = select(providers.map(({ name }) => [name, t(`provider.${name}`)]), providers[0].name, { onchange: () => suggest() });
  const [model, address] = [h("input", { required: true, spellcheck: "false" }), h("input", { type: "url" })];
  const key = h("input", { type: "password", autocomplete: "off" });
  const suggest = () => {
    const { usual_model, is_self_hosted, has_key } = providers.find(({ name }) => name === provider.value);
    [model.value, key.value, key.required] = [usual_model, "", !(is_self_hosted || has_key)];
    key.placeholder = has_key ? t("key-is-saved") : "";
  };
  suggest();
  const submit = async () => {
    await add({ name: `${provider.value}/${model.value.trim()}`, key: key.value, address: address.value });
    key.value = "";
  };
  const fields = [
    field(t("provider"), provider),
    field(t("model-name-field"), model),
    field(t("api-key"), key, t("key-hint")),
    h("details.folded", h("summary", t("another-address")), field(t("address"), address, t("address-hint"))),
  ];
  return form(fields, h("button.primary", t("try-and-save")), submit);
}
