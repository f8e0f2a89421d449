// Signing in and out. Each tab keeps its own user, and a new tab starts as whoever signed in last.
import { get } from "./api.js";
import { confirmed } from "./dialogs.js";
import { h, toast } from "./dom.js";
import { forgetAllDrafts } from "./draft.js";
import { t } from "./words.js";

export const me = { name: "", id: "", models: [] };

const signOuts = new BroadcastChannel("sign-outs");
signOuts.onmessage = ({ data }) => data === sessionStorage.user && leave();

// The token comes in the link's fragment, which no server or log sees.
export const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get("token");

// Gives whether someone is signed in. If not, the page asks for a token.
export async function enter() {
  const linked = tokenInLink();
  const isLinked = linked && (await signIn(linked));
  // Not before the service has answered, or a reload meanwhile would lose the token.
  if (tokenInLink()) history.replaceState(null, "", location.pathname);
  if (isLinked) return true;
  for (const token of new Set([sessionStorage.token, localStorage.token])) {
    const user = await userOf(token);
    // The owner's token changes when the service restarts, but a tab never turns into another user's.
    if (user && (sessionStorage.user ?? user.id) === user.id) return become(user, token);
  }
  askForToken();
  return false;
}

export async function refreshMe() {
  Object.assign(me, await get("me"));
}

export async function signOut() {
  if (!(await confirmed(t("sign-out"), t("sign-out-hint"), t("sign-out")))) return;
  if ((await userOf(localStorage.token))?.id === me.id) localStorage.removeItem("token");
  forgetAllDrafts();
  signOuts.postMessage(me.id);
  leave();
}

function leave() {
  sessionStorage.removeItem("token");
  sessionStorage.user = "nobody"; // and not the browser's latest user
  location.replace(location.pathname);
}

export function askForToken() {
  const input = h("input", { type: "password", "aria-label": t("token"), placeholder: t("token"), required: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await signIn(input.value.trim())) location.reload();
  };
  const ended = sessionStorage.token && h("p.note.error", { role: "alert" }, t(sessionStorage.user ? "access-ended" : "owners-token-changed"));
  const logo = h("img", { src: "console/icon.svg", alt: "" });
  const form = h("form.welcome", { onsubmit }, logo, h("h1", "Longrein"), ended, h("p", t("token-hint")), input, h("button.primary", t("open")));
  document.body.replaceChildren(h("main", form), ...document.querySelectorAll(".toast"));
  document.title = "Longrein";
  input.focus();
}

async function signIn(token) {
  const user = await userOf(token);
  if (user) localStorage.token = token;
  else toast(t("wrong-token"));
  return Boolean(user) && become(user, token);
}

function become(user, token) {
  [sessionStorage.token, sessionStorage.user] = [token, user.id];
  Object.assign(me, user);
  return true;
}

async function userOf(token = "") {
  const reply = /^[!-~]+$/.test(token) && (await fetch("v1/me", { headers: { Authorization: `Bearer ${token}` } }));
  return reply?.ok ? reply.json() : null;
}
