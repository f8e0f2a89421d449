// One file of the workspace: as the agent reads it, or to download.
import { blobAt, get, pathOf } from "./api.js";
import { button, h, panel, save, table } from "./dom.js";
import { prose } from "./markdown.js";
import { spoken, t } from "./words.js";

const PICTURES = { png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp", bmp: "bmp" };

export const download = async (path) => save(await blobAt(`files/${pathOf(path)}`), path.split("/").pop());

export async function pageOf(path, page) {
  const src = URL.createObjectURL(await blobAt(`pages/${pathOf(path)}?page=${page}`));
  return h("img.page", { src, alt: `${path} · ${t("name.page", page)}` });
}

export async function showPreview(path) {
  const content = h(".preview", h("p.note", t("reading-file")));
  panel(path, button(".link", t("download-named", path), () => download(path)), content);
  content.replaceChildren(h("", await previewOf(path).catch((error) => h("p.note.error", error.message))));
}

async function previewOf(path) {
  const ending = path.split(".").pop().toLowerCase();
  if (Object.hasOwn(PICTURES, ending)) {
    const blob = new Blob([await blobAt(`files/${pathOf(path)}`)], { type: `image/${PICTURES[ending]}` });
    return h("img.picture", { src: URL.createObjectURL(blob), alt: path });
  }
  const found = await get(`previews/${pathOf(path)}`);
  const isProse = /^(md|docx?|pptx?|pdf|rtf|od[tp]|epub|ofd|wps|dps)$/.test(ending);
  return [
    found.notes.map((note) => h("p.note", spoken(note))),
    found.table ? table(found.table.columns, found.table.rows) : isProse ? prose(found.text) : h("pre", found.text),
    found.is_cut && h("p.note", t("only-start-shown")),
    ending === "pdf" && (await pageOf(path, 1)),
  ];
}
