// Every node is built here, from text and never from HTML, so nothing that a model or a file says can become markup.
import { language, statusText, t } from "./words.js";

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

const NUMBER = /^[-+¥$€£]?\d[\d,.]*%?$/;
const ICONS = {
  pen: "M4 20l1-4L16 5l3 3L8 19z",
  down: "M12 4v11M7 11l5 5 5-5M5 20h14",
  note: "M6 4h12v16H6zM9 9h6M9 13h6",
  menu: "M4 6h16M4 12h16M4 18h16",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M8 8h8v8H8z",
  clip: "M20 11l-8 8a5 5 0 0 1-7-7l8-8a3.3 3.3 0 0 1 5 5l-8 8a1.6 1.6 0 0 1-2.4-2.4L15 7",
  folder: "M3 6h6l2 2h10v11H3z",
  chart: "M5 20v-8M12 20V4M19 20v-12",
  theme: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
  file: "M6 3h8l4 4v14H6zM14 3v4h4",
  up: "M12 15V4M7 8l5-5 5 5M5 20h14",
  move: "M3 6h6l2 2h10v11H3zM9 13.5h6M13 11l2.5 2.5L13 16",
  grid: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  clock: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 8v4l3 2",
  sliders: "M4 8h9M17 8h3M4 16h3M11 16h9M15 5.5v5M9 13.5v5",
  again: "M19 12a7 7 0 1 1-2-5M19 4v4h-4",
  out: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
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

export const select = (options, value, attributes = {}) =>
  h("select", attributes, options.map(([key, label]) => h("option", { value: key, selected: key === value }, label)));

export const status = (name) => h("span.status", { "data-status": name }, statusText(name));

export const iconButton = (name, label, onclick, look = "") =>
  h(`button.icon${look}`, { type: "button", "aria-label": label, title: label, onclick }, icon(name));

export function toast(text, action = null) {
  for (const earlier of document.querySelectorAll(".toast")) earlier.remove();
  const note = h(".toast", { role: "status" }, text, action);
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(note);
  setTimeout(() => note.remove(), action ? 12_000 : 6000);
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

// Replaces the children, and gives the focus back to the same control of the row with the same `data-key`.
export function refill(parent, ...children) {
  const controlsIn = (node) => [...node.querySelectorAll("a, button, input, summary")];
  const row = parent.contains(document.activeElement) && document.activeElement.closest("[data-key]");
  const at = row ? controlsIn(row).indexOf(document.activeElement) : 0;
  parent.replaceChildren(...h("", children).childNodes);
  if (!row) return;
  const same = [...parent.querySelectorAll("[data-key]")].find((each) => each.dataset.key === row.getAttribute("data-key"));
  (same ? controlsIn(same)[at] : controlsIn(parent)[0])?.focus();
}

// Gives a function that draws what it is given, unless that is what it drew last.
export function whenChanged(draw) {
  let drawn;
  return (data) => {
    if (drawn !== JSON.stringify(data)) draw(data);
    drawn = JSON.stringify(data);
  };
}

// Makes the parent's children like these, keeping each node that can be kept, and with it any selection, scroll or focus.
export function morph(parent, wanted) {
  wanted.forEach((fresh, at) => {
    const old = parent.childNodes[at];
    if (!old) parent.append(fresh);
    else if (old.nodeName !== fresh.nodeName || old.className !== fresh.className) old.replaceWith(fresh);
    else if (old.nodeType === Node.TEXT_NODE) fresh.data.startsWith(old.data) ? old.appendData(fresh.data.slice(old.length)) : old.replaceData(0, old.length, fresh.data);
    else if (!old.cloneNode().isEqualNode(fresh.cloneNode())) old.replaceWith(fresh);
    else if (!old.isEqualNode(fresh)) morph(old, [...fresh.childNodes]);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

// A row of buttons, one of which is pressed. Each choice is a label, and what pressing it does.
export function switcher(choices, first = 0) {
  const press = (at) => {
    for (const [index, each] of buttons.entries()) each.ariaPressed = String(index === at);
    return choices[at]?.[1]();
  };
  const buttons = choices.map(([label], at) => button("", label, () => press(at)));
  reporting(press)(first);
  return h(".switcher", buttons);
}

export const isNumber = (text) => NUMBER.test(text);

export function table(columns, rows) {
  const line = (tag, cells) => h("tr", cells.map((cell) => h(tag, cell)));
  return h(".table", { tabindex: 0 }, markNumbers(h("table", h("thead", line("th", columns)), h("tbody", rows.map((row) => line("td", row))))));
}

export function markNumbers(table) {
  const [head, ...body] = table.rows;
  for (let at = 0; at < head.cells.length; at++) {
    const isNumeric = body.every(({ cells }) => !cells[at].textContent || NUMBER.test(cells[at].textContent));
    if (isNumeric) for (const { cells } of table.rows) cells[at].className = "number";
  }
  return table;
}

export function copyButton(label, textOf) {
  const onclick = async ({ currentTarget }) => {
    const text = textOf(currentTarget);
    await (navigator.clipboard ? navigator.clipboard.writeText(text) : copyOnAPlainPage(text));
    toast(t("copied"));
  };
  return h("button.link.copy", { type: "button", "aria-label": label, "data-label": t("copy"), onclick });
}

// Only a secure page has the clipboard, and a service on a local network is seldom one.
function copyOnAPlainPage(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const count = (number) => number.toLocaleString(language);
export const seconds = (value) => (value < 1 ? t("milliseconds", Math.round(value * 1000)) : t("seconds", value.toFixed(1)));
export const bytes = (size) => (size < 1e6 ? `${count(Math.ceil(size / 1000))} KB` : `${count(+(size / 1e6).toFixed(1))} MB`);
export const money = (cost) => (cost == null ? t("cost-unknown") : `$${cost >= 1 ? cost.toFixed(2) : +cost.toPrecision(2)}`);
export const when = (at) => new Date(at * 1000).toLocaleString(language, { month: "short", day: "numeric", hour: "numeric", minute: "numeric" });

export function tokens({ input_tokens = 0, output_tokens = 0, cached_tokens = 0, estimated }) {
  const total = t(estimated ? "about-tokens" : "count.tokens", count(input_tokens + output_tokens));
  return cached_tokens ? t("cached-tokens", total, count(cached_tokens)) : total;
}
