// The model that a conversation's next turn goes to. Only the owner can choose another than the usual one.
import { me } from "../account.js";
import { post } from "../api.js";
import { h, select } from "../dom.js";
import { t } from "../words.js";

export const modelLabel = (name) => (name === "local" ? t("local-model") : name.endsWith(".gguf") ? name.split("/").pop() : name);

export class ModelChoice {
  node = h(".model");
  name = ""; // empty for the usual one

  constructor() {
    this.show("");
  }

  // One that has since been removed stays chosen, so that no conversation moves to another model unasked.
  show(name) {
    this.name = name;
    const names = [...new Set([...me.models, name].filter(Boolean))];
    const onchange = ({ target }) => {
      this.name = target.value;
      this.warm();
    };
    const choices = names.map((each) => [each, modelLabel(each)]);
    const menu = select(choices, name, { "aria-label": t("model-of-conversation"), onchange });
    this.node.replaceChildren(names.length > 1 ? menu : names.length ? h("span", choices[0][1]) : "");
  }

  warm() {
    post("warm", { model: this.name }).catch(() => {}); // a turn will name any fault
  }
}
