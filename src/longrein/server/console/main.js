// The frame: the sidebar, the header, and the open page.
import { askForToken, enter, me, signOut, tokenInLink } from "./account.js";
import { poll } from "./api.js";
import { Attention } from "./attention.js";
import { Chat } from "./chat/chat.js";
import { button, h, icon, iconButton, reporting } from "./dom.js";
import { Header } from "./header.js";
import { route } from "./route.js";
import { SessionList } from "./sessions.js";
import { language, t } from "./words.js";

const ATTENTION_MS = 2000;

// Each has an icon, and a module whose default export fills its node.
const PAGES = {
  files: { sign: "folder", load: () => import("./pages/files.js") },
  grids: { sign: "grid", load: () => import("./pages/grids.js") },
  routines: { sign: "clock", load: () => import("./pages/routines.js") },
  notes: { sign: "note", load: () => import("./pages/notes.js") },
  usage: { sign: "chart", load: () => import("./pages/usage.js") },
  settings: { sign: "sliders", load: () => import("./pages/settings.js"), isOwners: true },
};

const root = document.documentElement;
const [sessions, attention, header] = [new SessionList(), new Attention(), new Header(() => toggleMenu(true))];
const [links, stage] = [new Map(), h(".stage")];
const signedIn = new AbortController();
let leaving = new AbortController();

async function show() {
  if (route.page === "session" && !route.value && !me.name && !me.models.length) route.page = "settings";
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const [page, link] of links) link.ariaCurrent = page === route.page ? "page" : null;
  toggleMenu(false);
  header.showActions();
  const view = { value: route.value, header, signal: AbortSignal.any([leaving.signal, signedIn.signal]), onChange: refreshFrame };
  refreshFrame();
  if (!links.has(route.page)) {
    const chat = new Chat({ ...view, value: route.page === "session" ? route.value : "" });
    route.page = "session";
    stage.replaceChildren(chat.node);
    return matchMedia("(hover: hover)").matches && chat.composer.focus();
  }
  const node = h(".page");
  stage.replaceChildren(node);
  header.title = t(`page.${route.page}`);
  header.focus();
  const { default: fill } = await PAGES[route.page].load();
  if (!view.signal.aborted) await fill({ ...view, node }).catch(({ message, name }) => name === "AbortError" || node.append(h("p.note.error", message)));
}

const refreshFrame = reporting(() => Promise.all([sessions.refresh(), attention.refresh()]));

function toggleMenu(isOpen) {
  const wasOpen = document.body.classList.contains("menu-open");
  document.body.classList.toggle("menu-open", isOpen);
  stage.parentElement.inert = isOpen;
  if (isOpen !== wasOpen) (isOpen ? document.querySelector("aside") : header.node).querySelector("button").focus();
}

function toggleTheme() {
  const isDark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) === "dark";
  root.dataset.theme = localStorage.theme = isDark ? "light" : "dark";
}

function toggleLanguage() {
  localStorage.language = language === "zh" ? "en" : "zh";
  location.reload();
}

function sidebar() {
  for (const [page, { sign, isOwners }] of Object.entries(PAGES)) {
    if (!(isOwners && me.name)) links.set(page, button(".plain", [icon(sign), t(`page.${page}`)], () => route.open(page)));
  }
  const otherLanguage = h("button.plain", { lang: language === "zh" ? "en" : "zh-CN", onclick: toggleLanguage }, language === "zh" ? "English" : "中文");
  return h(
    "aside",
    h(".brand", h("img", { src: "console/icon.svg", alt: "" }), "Longrein"),
    button(".wide", [icon("plus"), t("new-chat")], () => route.open("session")),
    h(".places", [...links.values()]),
    sessions.node,
    h(".account", h("span.who", me.name || t("owner")), otherLanguage, iconButton("theme", t("theme"), toggleTheme), iconButton("out", t("sign-out"), signOut)),
  );
}

function start() {
  const skip = button(".skip", t("skip-to-page"), () => (stage.querySelector("textarea") ?? header).focus());
  // The sidebar is drawn first and comes last, so that the keyboard need not pass every session.
  const frame = [h("main", skip, header.node, attention.node, stage), sidebar(), h(".veil", { onclick: () => toggleMenu(false) })];
  document.body.replaceChildren(...frame, ...document.querySelectorAll(".toast"));
  sessions.node.addEventListener("click", (event) => event.target.closest("a") && toggleMenu(false));
  const keys = { signal: signedIn.signal };
  addEventListener("keydown", (event) => event.key === "Escape" && toggleMenu(false), keys);
  matchMedia("(max-width: 760px)").addEventListener("change", () => toggleMenu(false), keys);
  addEventListener("hashchange", () => tokenInLink() || route.follow(), keys);
  addEventListener("unauthorized", () => [signedIn.abort(), askForToken()], { once: true });
  route.onOpen(reporting(show));
  route.follow();
  poll(signedIn.signal, ATTENTION_MS, () => attention.refresh());
}

root.lang = language === "zh" ? "zh-CN" : "en";
if (localStorage.theme) root.dataset.theme = localStorage.theme;
addEventListener("hashchange", () => tokenInLink() && location.reload());
if (await enter()) start();
