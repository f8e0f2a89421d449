// The owner's settings, in three parts. With no model yet, only the choice of one is shown.
import { me } from "../account.js";
import { h, switcher } from "../dom.js";
import { route } from "../route.js";
import { t } from "../words.js";
import { showChannels } from "./channels.js";
import { showModels } from "./models.js";
import { showUsers } from "./users.js";

const PARTS = { models: showModels, users: showUsers, channels: showChannels };

export default async function showSettings({ value, node, header, signal }) {
  const shown = h("");
  if (!me.models.length) {
    header.title = t("first-start");
    node.append(h("p.lead", t("first-start-hint")), shown);
    return showModels(shown, signal);
  }
  const open = (name) => {
    const part = h("");
    shown.replaceChildren(part);
    route.adopt(name);
    return PARTS[name](part, signal);
  };
  const names = Object.keys(PARTS);
  node.append(switcher(names.map((name) => [t(`settings.${name}`), () => open(name)]), Math.max(0, names.indexOf(value))), shown);
}
