// The frame: the sidebar, the header and the open chat.
import { get } from "./api.js";
import { Chat } from "./chat.js";
import { button, h, icon, iconButton, reporting } from "./dom.js";
import { showFiles } from "./files.js";
import { Header } from "./header.js";
import { showNotes } from "./notes.js";
import { route } from "./route.js";
import { SessionList } from "./sessions.js";
import { askForToken, takeTokenFromLink } from "./token.js";
import { showUsage } from "./usage.js";
import { language, t } from "./words.js";

const page = document.documentElement;
const sessions = new SessionList();
const header = new Header(() => toggleMenu(true), () => sessions.refresh());
const main = h("main", header.node);
let chat;

function show(session) {
  chat?.leave();
  header.show("");
  chat = new Chat(session, { onTitle: (title) => header.show(title), onChange: reporting(() => sessions.refresh()) });
  main.append(chat.node);
  toggleMenu(false);
  if (matchMedia("(hover: hover)").matches) chat.composer.focus();
  reporting(() => sessions.refresh())();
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

async function followAddress() {
  if (!location.hash.startsWith("#token=")) route.follow();
  else if (await takeTokenFromLink()) location.reload();
  else route.adopt(route.session);
}

const sidebar = h(
  "aside",
  h(".brand", h("img", { src: "console/icon.svg", alt: "" }), "Longrein"),
  button(".wide", [icon("plus"), t("new-chat")], () => route.open(null)),
  sessions.node,
  button(".plain", [icon("folder"), t("files")], showFiles),
  button(".plain", [icon("note"), t("notes")], showNotes),
  button(".plain", [icon("chart"), t("usage")], showUsage),
  h(".settings", button(".plain", language === "zh" ? "English" : "中文", toggleLanguage), iconButton("theme", t("theme"), toggleTheme)),
);
sessions.node.addEventListener("click", (event) => event.target.closest("a") && toggleMenu(false));
const skip = button(".skip", t("skip-to-composer"), () => chat.composer.focus());

page.lang = language === "zh" ? "zh-CN" : "en";
if (localStorage.theme) page.dataset.theme = localStorage.theme;
// The sidebar is drawn first and comes last, so that the keyboard need not pass every session.
document.body.replaceChildren(skip, main, sidebar, h(".veil", { onclick: () => toggleMenu(false) }));
addEventListener("unauthorized", askForToken, { once: true });
addEventListener("hashchange", reporting(followAddress));
addEventListener("keydown", (event) => event.key === "Escape" && toggleMenu(false));
await reporting(takeTokenFromLink)();
route.onOpen(show);
route.follow();
reporting(async () => header.showModel((await get("models")).data[0].runs_on))();
