// Panels at the side, and small forms in the middle. The browser's own dialogs are never used.
import { button, h, iconButton } from "./dom.js";
import { t } from "./words.js";

// Gives nothing if that one is open already, as after a double click.
function opened(look, title, ...content) {
  if ([...document.querySelectorAll("dialog")].some((each) => each.ariaLabel === title)) return;
  const close = iconButton("close", t("close"), () => dialog.close());
  const dialog = h(`dialog${look}`, { "aria-label": title }, h(".heading", h("h2", { title }, title), close), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function panel(title, ...content) {
  const dialog = opened(".side", title, h(".panel", content));
  dialog?.addEventListener("mousedown", (event) => event.target === dialog && event.detail < 2 && dialog.close());
  return dialog;
}

export const field = (label, control, hint = "") => h("label.field", h("span", label), control, hint && h("small", hint));

export const checkbox = (label, control) => h("label.check", control, label);

// A form whose failure is shown inside it, so that what was typed stays.
export function form(content, actions, submit) {
  const [error, controls] = [h("p.note.error", { role: "alert" }), h("fieldset", content)];
  const onsubmit = async (event) => {
    event.preventDefault();
    if (node.ariaBusy === "true") return;
    [node.ariaBusy, error.textContent] = ["true", ""];
    await submit().catch(({ message }) => error.append(message));
    node.ariaBusy = "false";
  };
  const node = h("form.form", { onsubmit }, controls, error, h(".buttons", actions));
  return node;
}

// Gives whether it was submitted, and `submit` succeeded.
export function ask(title, content, label, submit = async () => {}, look = ".primary") {
  const actions = [h(`button${look}`, label), button("", t("cancel"), () => dialog.close())];
  const dialog = opened(".centred", title, form(content, actions, () => submit().then(() => dialog.close("done"))));
  const first = dialog?.querySelector("fieldset :is(input, select, textarea, button)") ?? actions[1];
  first.focus();
  return new Promise((resolve) => (dialog ? dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")) : resolve(false)));
}

export const confirmed = (title, text, label) => ask(title, h("p", text), label, undefined, ".danger");

export function askText(title, label, value, submit) {
  const input = h("input", { value, required: true, maxlength: 200 });
  const asked = ask(title, field(label, input), t("save"), () => submit(input.value.trim()));
  input.setSelectionRange(0, value.lastIndexOf(".") > 0 ? value.lastIndexOf(".") : value.length);
  return asked;
}

export const tell = (title, ...content) => opened(".centred", title, h(".form", content));
