// Every node is built here, from text and never from HTML, so nothing that a model or a file says can become markup.
import { language, t } from "./words.js";

export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor !== Object) {
      if (part || part === 0) node.append(part);
      continue;
    }
    for (const [name, value] of Object.entries(part)) {
      if (name.startsWith("on")) node.addEventListener(name.slice(2), reporting(value));
      else if (name === "style") Object.assign(node.style, value);
      else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
    }
  }
  return node;
}

const ICONS = {
  menu: "M4 6h16M4 12h16M4 18h16",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M8 8h8v8H8z",
  clip: "M20 11l-8 8a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.4-2.4L15 7",
  folder: "M3 6h6l2 2h10v11H3z",
  chart: "M5 20v-8M12 20V4M19 20v-12",
  theme: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
  bin: "M5 7h14M10 4h4M7 7l1 13h8l1-13",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const button = (look, label, onclick) => h(`button${look}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export function toast(text) {
  const note = h(".toast", { role: "status" }, text);
  (document.querySelector("dialog[open]") ?? document.body).append(note);
  setTimeout(() => note.remove(), 6000);
}

export function reporting(work) {
  return async (...values) => {
    try {
      await work(...values);
    } catch (error) {
      if (error.name !== "AbortError" && error.status !== 401) toast(error.message);
    }
  };
}

export function panel(title, ...content) {
  const close = iconButton("close", t("close"), () => dialog.close());
  const dialog = h("dialog", { "aria-label": title }, h("header", h("h2", title), close), h(".panel", content));
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const count = (number) => number.toLocaleString(language);
export const seconds = (value) => (value < 1 ? `${Math.round(value * 1000)} ms` : `${value.toFixed(1)} s`);
export const money = (cost) => (cost == null ? t("costUnknown") : `$${cost >= 1 ? cost.toFixed(2) : +cost.toFixed(6)}`);

export function tokens({ input_tokens = 0, output_tokens = 0, cached_tokens = 0 }) {
  const total = t("tokens", count(input_tokens + output_tokens));
  return cached_tokens ? `${total} (${t("cached", count(cached_tokens))})` : total;
}
