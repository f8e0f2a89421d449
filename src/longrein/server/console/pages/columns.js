// The part of a form in which a grid's columns are named.
import { field } from "../dialogs.js";
import { button, h, icon, select } from "../dom.js";
import { t } from "../words.js";

const KINDS = ["text", "number", "date", "flag", "choice", "list"];

export class ColumnFields {
  #rows = [];
  #list = h("");
  node = h("", this.#list, button(".plain", [icon("plus"), t("another-column")], () => this.#add().focus()));

  constructor() {
    this.#add().required = true;
  }

  // A row that is left without a name is no column.
  get value() {
    return this.#rows.map((read) => read()).filter(({ name }) => name);
  }

  #add() {
    const [name, description, choices] = [100, 1000, 500].map((maxlength) => h("input", { maxlength }));
    const choicesField = Object.assign(field(t("choices"), choices, t("choices-hint")), { hidden: true });
    const kind = select(KINDS.map((each) => [each, t(`kind.${each}`)]), "text", { onchange: () => (choicesField.hidden = kind.value !== "choice") });
    [name.placeholder, description.placeholder] = this.#rows.length ? ["", ""] : [t("column-example"), t("description-example")];
    this.#list.append(h(".column-fields", field(t("column-name"), name), field(t("column-kind"), kind), field(t("column-description"), description), choicesField));
    const listOf = (text) => text.split(/[,，、;；|]/).map((each) => each.trim()).filter(Boolean);
    this.#rows.push(() => ({ name: name.value.trim(), kind: kind.value, description: description.value.trim(), choices: kind.value === "choice" ? listOf(choices.value) : [] }));
    return name;
  }
}
