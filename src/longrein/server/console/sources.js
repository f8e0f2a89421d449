// The files and places behind an answer. A click opens the passage, and a PDF's page.
import { button, h, panel } from "./dom.js";
import { download, pageOf } from "./preview.js";
import { markFigure } from "./receipts.js";
import { spoken, t } from "./words.js";

const PLACE = /\b(page|slide|clause|line)s? [\d.-]+|^sheet .+/g;
const placeOf = (where = "") => where.replace(/^lines (\d+)-\1$/, "line $1").replace(PLACE, (place) => spoken(place));
const labelOf = ({ path, where }) => [path, placeOf(where)].filter(Boolean).join(" · ");

export const sourceList = (sources) => h(".sources", sources.map((source) => button(".source", labelOf(source), () => showSource(source))));

export async function showSource(source, figure) {
  const { path, text, page } = source;
  const content = h("", text && h("blockquote.passage", text));
  panel(labelOf(source), content, !path.includes("://") && button(".link", t("download-named", path), () => download(path)));
  if (figure) markFigure(content, figure)?.scrollIntoView({ block: "center" });
  if (page && /\.pdf$/i.test(path)) content.append(await pageOf(path, page));
}
