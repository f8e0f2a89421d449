// One file of the workspace: as it looks, as the agent reads it, and to download.
import { blobAt, get, pathOf } from "../api.js";
import { panel } from "../dialogs.js";
import { button, h, icon, save, switcher, table } from "../dom.js";
import { prose } from "../markdown.js";
import { spoken, t } from "../words.js";
import { pagesOf } from "./pages.js";
import { sheetsOf } from "./sheets.js";
import { asOf, stateSince } from "./versions.js";

const PICTURES = { png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp", bmp: "bmp" };

export const nameOf = (path) => path.split("/").pop();

export const download = async (path) => save(await blobAt(`files/${pathOf(path)}`), nameOf(path));

// Opens the file, of which `at` is the time that it was handed over.
export const fileLink = (path, at) => h("button.file", { onclick: () => showFile(path, { at }), ...asOf(path, at) }, icon("file"), h("span", path));

// `above` is shown over the file, and `cited` says where it opens.
export async function showFile(path, { title = path, at = 0, above = null, cited = null } = {}) {
  const [notice, bar, viewer] = [h(""), h(".toolbar"), h(".viewer", { tabindex: 0, role: "region", "aria-label": path })];
  if (!panel(title, h(".above", notice, above), bar, viewer)) return;
  const state = await stateSince(path, at || Infinity);
  if (state) notice.append(h("p.notice", t(state === "gone" ? "file-gone-since" : "file-changed-since")));
  if (state === "gone") return viewer.remove();
  const views = viewsOf(path, cited);
  const choices = views.map(([label, make], index) => [label, () => fill(viewer, make, index ? null : views.at(-1)[1])]);
  bar.append(Object.assign(switcher(choices), { hidden: views.length < 2 }), button(".last", [icon("down"), t("download")], () => download(path)));
}

// Where the first view cannot be made, as without LibreOffice, the last stands in for it.
async function fill(viewer, make, otherwise) {
  const place = h(".preview", h("p.note.busy", t("reading-file")));
  viewer.replaceChildren(place);
  const failed = async ({ message }) => [h("p.note.warning", message), otherwise && otherwise !== make && (await otherwise().catch(() => null))];
  place.replaceChildren(h("", await make().catch(failed)));
}

function viewsOf(path, cited) {
  const ending = path.split(".").pop().toLowerCase();
  const asRead = [t("as-it-is-read"), () => textOf(path, ending)];
  const pages = [t("view-pages"), () => pagesOf(path, cited && { words: cited.words, page: cited.page })];
  const sheets = [t("view-sheets"), () => sheetsOf(path, cited?.where)];
  if (Object.hasOwn(PICTURES, ending)) return [["", () => pictureOf(path, ending)]];
  if (/^(pdf|doc[xm]|dotx|ppt[xm]|ppsx)$/.test(ending)) return [pages, asRead];
  if (/^xls[xm]$/.test(ending)) return [sheets, [t("view-pages"), () => pagesOf(path)], asRead];
  return /^(xlsb?|ods)$/.test(ending) ? [sheets, asRead] : [asRead];
}

async function pictureOf(path, ending) {
  const blob = new Blob([await blobAt(`files/${pathOf(path)}`)], { type: `image/${PICTURES[ending]}` });
  return h("img.picture", { src: URL.createObjectURL(blob), alt: path });
}

async function textOf(path, ending) {
  const found = await get(`previews/${pathOf(path)}`);
  const isProse = /^(md|doc[xm]?|ppt[xm]?|pdf|rtf|od[tp]|epub|ofd|wps|dps)$/.test(ending);
  return [
    found.notes.map((note) => h("p.note", spoken(note))),
    found.table ? table(found.table.columns, found.table.rows) : isProse ? prose(found.text) : h("pre", found.text),
    found.is_cut && h("p.note", t("only-start-shown")),
  ];
}
