// A workbook as a spreadsheet shows it: a tab for each sheet, lettered columns and numbered rows.
import { get, pathOf } from "../api.js";
import { h, isNumber, switcher } from "../dom.js";
import { t } from "../words.js";

const lettersOf = (column) => (column < 26 ? "" : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

export async function sheetsOf(path, wanted = "") {
  const [sheets, shown] = [await get(`sheets/${pathOf(path)}`), h("")];
  const first = Math.max(0, sheets.findIndex(({ name }) => wanted.startsWith(`sheet ${name}`)));
  return h(".workbook", switcher(sheets.map((sheet) => [sheet.name, () => shown.replaceChildren(sheetOf(sheet))]), first), shown);
}

function sheetOf({ name, rows, merges, is_cut }) {
  const cells = rows.map((row) => row.map(cellOf));
  for (const [top, left, bottom, right] of merges.filter(([top, left]) => cells[top]?.[left])) {
    const merged = Object.assign(cells[top][left], { rowSpan: bottom - top + 1, colSpan: Math.min(right + 1, rows[0].length) - left });
    for (const row of cells.slice(top, bottom + 1)) row.fill(null, left, right + 1);
    cells[top][left] = merged;
  }
  const head = h("tr", h("td"), (rows[0] ?? []).map((_, column) => h("th", { scope: "col" }, lettersOf(column))));
  const body = cells.map((row, line) => h("tr", h("th", { scope: "row" }, line + 1), row));
  const table = h(".table.sheet", { tabindex: 0, role: "region", "aria-label": name }, h("table", h("thead", head), h("tbody", body)));
  return h("", rows.length ? table : h("p.note", t("empty-sheet")), is_cut && h("p.note", t("only-start-shown")));
}

function cellOf({ text, is_bold, side, fill }) {
  const style = { fontWeight: is_bold ? "bold" : "", textAlign: side ?? (isNumber(text) ? "right" : "") };
  return h("td", { style: fill ? { ...style, background: `#${fill}`, color: isDark(fill) ? "white" : "black" } : style }, text);
}

function isDark(colour) {
  const [red, green, blue] = colour.match(/../g).map((part) => (Number.parseInt(part, 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue < 0.18;
}
