// A grid's cell: its value, whether it needs a look, and the panel in which it is checked and corrected.
import { field, form } from "../dialogs.js";
import { button, h, select } from "../dom.js";
import { showSource } from "../files/sources.js";
import { spoken, t } from "../words.js";

const keyOf = ({ name, kind }) => `${name}:${kind}`;

export function cellOf(row, column) {
  const [key, found] = [keyOf(column), row.cells[keyOf(column)]];
  const isCorrected = Object.hasOwn(row.corrections, key);
  const value = (isCorrected ? row.corrections[key] : found?.value) ?? null;
  const state = isCorrected ? "corrected" : !found ? "unread" : found.note ? "doubtful" : value === null ? "blank" : "";
  return { value, found, state };
}

export function textOf(value) {
  if (typeof value === "boolean") return t(value ? "yes" : "no");
  return Array.isArray(value) ? value.join("; ") : (value ?? "");
}

// `correct` is given the new text, or null to take a correction back.
export function showCell(row, column, correct) {
  const { value, found, state } = cellOf(row, column);
  const control = controlFor(column, value);
  const saving = (text) => correct(text).then(() => control.closest("dialog").close());
  const actions = [h("button.primary", t("save")), state === "corrected" && button("", t("take-correction-back"), () => saving(null))];
  const remarks = [
    state === "corrected" && found && t("was-read-as", textOf(found.value) || t("nothing")),
    state === "blank" && t("not-stated"),
    found?.currency && t("in-currency", found.currency),
    found?.note && spoken(found.note),
    row.problem && spoken(row.problem),
  ];
  const above = h(".correction", form(field(column.name, control), actions, () => saving(control.value)), remarks.filter(Boolean).map((text) => h("p.note", text)));
  const figure = column.kind === "number" && found?.value ? { digits: found.value } : null;
  const shown = showSource({ path: row.path, where: found?.where, text: found?.quote, page: found?.page }, { above, figure });
  control.focus();
  return shown;
}

function controlFor({ kind, choices }, value) {
  const options = { flag: [["true", t("yes")], ["false", t("no")]], choice: choices.map((each) => [each, each]) }[kind];
  if (options) return select([["", ""], ...options], String(value ?? ""));
  return h("input", { type: kind === "date" ? "date" : "text", inputmode: kind === "number" && "decimal", value: textOf(value), maxlength: 10_000 });
}
