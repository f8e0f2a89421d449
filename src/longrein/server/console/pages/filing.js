// Changing files by hand. A move or a deletion can be undone, at once or later.
import { get, post, remove } from "../api.js";
import { reversal } from "../chat/undo.js";
import { ask, askText, confirmed, panel } from "../dialogs.js";
import { button, h, refill, toast, when } from "../dom.js";
import { FolderPicker, parentOf, within } from "../files/folders.js";
import { nameOf } from "../files/preview.js";
import { listed, t } from "../words.js";

export class Filing {
  constructor(onChange) {
    this.onChange = onChange;
  }

  async makeFolder(parent) {
    if (await askText(t("new-folder"), t("name"), "", (name) => post("folder", { path: within(parent, checked(name)) }))) await this.onChange();
  }

  rename(path) {
    const movesTo = (name) => ({ [path]: within(parentOf(path), checked(name)) });
    return this.#moving((move) => askText(t("rename-named", nameOf(path)), t("name"), nameOf(path), (name) => move(movesTo(name))));
  }

  move(paths) {
    const picker = new FolderPicker(parentOf(paths[0]), paths);
    const moves = () => Object.fromEntries(paths.map((path) => [path, within(picker.path, nameOf(path))]));
    return this.#moving((move) => ask(t("move-named", listed(paths.map(nameOf))), picker.node, t("move-here"), () => move(moves())));
  }

  async remove(paths) {
    await this.#tellOf(await post("filing/remove", { paths }));
  }

  async showRecent() {
    const list = h(".rows");
    const fill = async () => {
      const all = await get("filing");
      const row = (filed) => h("", { "data-key": filed.run_id }, h(".about", described(filed), h("small", when(filed.at))), this.#undoButton(filed, fill));
      refill(list, all.map(row), all.length ? h("p", { "data-key": "" }, button(".danger", t("forget-changes"), forget)) : h("p.empty", t("no-recent-changes")));
    };
    const forget = async () => (await confirmed(t("forget-changes"), t("forget-changes-hint"), t("delete"))) && remove("filing").then(fill);
    if (panel(t("recent-changes"), list)) await fill();
  }

  // The word of it comes once the dialog has gone, or it would go with that.
  async #moving(dialog) {
    let filed;
    await dialog(async (moves) => (filed = await post("filing/move", { moves })));
    if (filed) await this.#tellOf(filed);
  }

  #tellOf(filed) {
    toast(described(filed), this.#undoButton(filed, () => toast(t("undone"))));
    return this.onChange();
  }

  #undoButton({ run_id }, then) {
    return reversal(t("undo"), `runs/${run_id}/undo`, () => Promise.all([then(), this.onChange()]));
  }
}

function described({ moves, removed }) {
  const [[old, now] = []] = Object.entries(moves);
  if (!old) return t("deleted-files", listed(removed));
  return parentOf(old) === parentOf(now) ? t("renamed-file", old, nameOf(now)) : t("moved-files", listed(Object.keys(moves)), parentOf(now) || t("all-files"));
}

function checked(name) {
  if (/[\\/]|^\.{0,2}$/.test(name)) throw new Error(t("bad-name"));
  return name;
}
