// The frame: the list of sessions, the header, and which chat is open.
import { get, send, takeToken } from "./api.js";
import { Chat } from "./chat.js";
import { button, h, icon, iconButton, reporting } from "./dom.js";
import { showFiles } from "./files.js";
import { showUsage } from "./usage.js";
import { language, t } from "./words.js";

const page = document.documentElement;
const list = h("nav", { "aria-label": t("sessions"), onclick: () => toggleMenu(false) });
const search = h("input", { type: "search", "aria-label": t("search"), placeholder: t("search"), oninput: listSessions });
const title = h("h1");
const model = h("span.model");
const remove = iconButton("bin", t("delete"), deleteSession);
const main = h("main");
let chat;
let listings = 0;

async function listSessions() {
  const number = ++listings;
  const { sessions } = await get(`sessions?q=${encodeURIComponent(search.value.slice(0, 200))}`);
  if (number !== listings) return; // a later search has overtaken it
  const entry = ({ id, text, status, used_at }) => {
    const when = new Date(used_at * 1000).toLocaleString(language, { month: "short", day: "numeric", hour: "numeric", minute: "numeric" });
    const state = ["waiting", "running", "failed"].includes(status) && h("span.status", { "data-status": status }, t(status));
    const link = { href: `#session=${encodeURIComponent(id)}`, "aria-current": id === chat.session && "page" };
    return h("a", link, h("span", text), h("small", when, state));
  };
  const used = sessions.filter((each) => each.text);
  list.replaceChildren(...(used.length ? used.map(entry) : [h("p.note", t("noSessions"))]));
  if (!search.value) title.textContent = used.find((each) => each.id === chat.session)?.text ?? t("newChat");
  remove.hidden = !chat.session;
}

async function open() {
  if (takeToken()) return location.reload();
  chat?.leave();
  chat?.node.remove();
  chat = new Chat(new URLSearchParams(location.hash.slice(1)).get("session"), reporting(listSessions));
  main.append(chat.node);
  toggleMenu(false);
  if (matchMedia("(hover: hover)").matches) chat.input.focus();
  await Promise.all([listSessions(), chat.load()]);
}

function newChat() {
  history.pushState(null, "", location.pathname);
  return open();
}

async function deleteSession() {
  if (!confirm(t("confirmDelete"))) return;
  await send("DELETE", `sessions/${encodeURIComponent(chat.session)}`);
  await newChat();
}

function toggleMenu(isOpen) {
  document.body.classList.toggle("menu-open", isOpen);
}

function toggleTheme() {
  const isDark = (page.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  page.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

function toggleLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

function askForToken() {
  const input = h("input", { type: "password", "aria-label": t("token"), placeholder: t("token"), required: true, pattern: " *[!-~]+ *" });
  const onsubmit = (event) => {
    event.preventDefault();
    localStorage.token = input.value.trim();
    location.reload();
  };
  const logo = h("img", { src: "console/icon.svg", alt: "" });
  const form = h("form.welcome", { onsubmit }, logo, h("h1", "Longrein"), h("p", t("needToken")), input, h("button.primary", t("signIn")));
  document.body.replaceChildren(form);
  input.focus();
}

const sidebar = h(
  "aside",
  h(".brand", h("img", { src: "console/icon.svg", alt: "" }), "Longrein"),
  button(".wide", [icon("plus"), t("newChat")], newChat),
  search,
  list,
  button(".plain", [icon("folder"), t("files")], showFiles),
  button(".plain", [icon("chart"), t("usage")], showUsage),
  h(".settings", button(".plain", t("otherLanguage"), toggleLanguage), iconButton("theme", t("theme"), toggleTheme)),
);
const menu = iconButton("menu", t("sessions"), () => toggleMenu(true));
menu.classList.add("menu");
main.append(h("header", menu, title, model, remove));

takeToken();
page.lang = language === "zh" ? "zh-CN" : "en";
if (localStorage.theme) page.dataset.theme = localStorage.theme;
document.body.replaceChildren(sidebar, h(".veil", { onclick: () => toggleMenu(false) }), main);
addEventListener("unauthorized", askForToken, { once: true });
addEventListener("hashchange", reporting(open));
addEventListener("keydown", (event) => event.key === "Escape" && toggleMenu(false));
reporting(open)();
reporting(async () => (model.textContent = (await get("models")).data[0].runs_on))();
