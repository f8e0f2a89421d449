// Finding one's way among the workspace's folders.
import { get } from "../api.js";
import { button, h, icon, refill, reporting } from "../dom.js";
import { counted, language, t } from "../words.js";
import { nameOf } from "./preview.js";

export const within = (folder, name) => (folder ? `${folder}/${name}` : name);
export const parentOf = (path) => path.split("/").slice(0, -1).join("/");
export const listing = (path, words = "") => get(`folder?path=${encodeURIComponent(path)}&q=${encodeURIComponent(words)}`);
export const inNameOrder = new Intl.Collator(language, { numeric: true }).compare;

export function crumbs(path, open) {
  const parts = path ? path.split("/") : [];
  const crumb = (label, depth) => h("button.link", { type: "button", "aria-current": depth === parts.length && "location", onclick: () => open(parts.slice(0, depth).join("/")) }, label);
  return h(".crumbs", crumb(t("all-files"), 0), parts.map((name, at) => [h("span", "/"), crumb(name, at + 1)]));
}

export class FolderPicker {
  node = h(".folder-picker", { role: "group", "aria-label": t("folder") });

  // It does not offer the `excluded`.
  constructor(path, excluded = []) {
    this.excluded = excluded;
    reporting(() => this.open(path))();
  }

  async open(path) {
    this.path = path;
    const { folders, files } = await listing(path);
    if (this.path !== path) return;
    const offered = folders.map((each) => each.path).filter((each) => !this.excluded.includes(each));
    const choices = offered.sort(inNameOrder).map((each) => button(".plain", [icon("folder"), nameOf(each)], () => this.open(each)));
    const holds = h("small", [counted("file", files.length), counted("folder", folders.length)].join(" · "));
    refill(this.node, h("", { "data-key": path }, crumbs(path, (each) => this.open(each)), h(".choices", choices), holds));
  }
}
