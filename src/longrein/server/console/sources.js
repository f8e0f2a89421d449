// The files and places behind an answer. A click opens the passage, and a PDF's page.
import { send } from "./api.js";
import { button, h, panel } from "./dom.js";
import { download } from "./files.js";
import { t } from "./words.js";

const placeOf = (where = "") =>
  where.replace(/\b(page|slide|clause|line)s? ([\d.-]+)/g, (_, unit, number) => t(`at_${unit}`, number));
const labelOf = ({ path, where }) => [path, placeOf(where)].filter(Boolean).join(" · ");

export const sourceList = (sources) =>
  h(".sources", sources.map((source) => button(".source", labelOf(source), () => open(source))));

async function open(source) {
  const { path, text, page } = source;
  const isFile = !path.includes("://");
  const content = h("", text && h("blockquote.passage", text));
  panel(labelOf(source), content, isFile && button(".link", t("download", path), () => download(path)));
  if (page && /\.pdf$/i.test(path)) {
    const response = await send("GET", `pages/${path.split("/").map(encodeURIComponent).join("/")}?page=${page}`);
    content.append(h("img.page", { src: URL.createObjectURL(await response.blob()), alt: labelOf(source) }));
  }
}
