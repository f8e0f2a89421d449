// The list of grids, and the making of a new one.
import { get, post } from "../api.js";
import { ask } from "../dialogs.js";
import { button, h, icon, status, when } from "../dom.js";
import { FolderPicker } from "../files/folders.js";
import { addressOf, route } from "../route.js";
import { counted, t } from "../words.js";
import { ColumnFields } from "./columns.js";
import { GridPage } from "./grid.js";

export default async function showGrids(view) {
  if (view.value) return new GridPage(view).open();
  const row = ({ id, title, used_at, rows, status: state }) =>
    h("", icon("grid"), h(".about", h("a", { href: addressOf("grids", id) }, title), h("small", `${counted("row", rows)} · ${when(used_at)}`)), status(state));
  const grids = await get("grids");
  const top = h(".toolbar", h("p.lead", t("grids-hint")), button(".primary", [icon("plus"), t("new-grid")], newGrid));
  view.node.append(top, h(".rows", grids.map(row), !grids.length && h("p.empty", t("no-grids"))));
}

function newGrid() {
  const [picker, columns] = [new FolderPicker(""), new ColumnFields()];
  const start = async () => route.open("grids", (await post("grids", { folder: picker.path, columns: columns.value })).id);
  return ask(t("new-grid"), [h("h3", t("pick-folder")), picker.node, h("h3", t("name-columns")), columns.node], t("fill-grid"), start);
}
