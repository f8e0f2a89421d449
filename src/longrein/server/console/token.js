// Signing in. A token replaces the one that is kept only once the service has accepted it.
import { h, toast } from "./dom.js";
import { t } from "./words.js";

const WRONG = "wrong-token";

// The token comes in the link's fragment, which no server or log sees.
const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get("token");

export async function takeTokenFromLink() {
  const token = tokenInLink();
  if (!token) return false;
  const isNew = token !== localStorage.token;
  const isAccepted = await signIn(token);
  // Not before the service has answered, or a reload meanwhile would lose the token.
  if (tokenInLink()) history.replaceState(null, "", location.pathname);
  return isAccepted && isNew;
}

export function askForToken() {
  const input = h("input", { type: "password", "aria-label": t("token"), placeholder: t("token"), required: true });
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await signIn(input.value.trim())) location.reload();
  };
  const about = h("p", t("token-hint"));
  const logo = h("img", { src: "console/icon.svg", alt: "" });
  const form = h("form.welcome", { onsubmit }, logo, h("h1", "Longrein"), about, input, h("button.primary", t("open")));
  document.body.replaceChildren(form, ...document.querySelectorAll(".toast"));
  input.focus();
}

async function signIn(token) {
  const isAccepted = /^[!-~]+$/.test(token) && (await fetch("v1/models", { headers: { Authorization: `Bearer ${token}` } })).ok;
  if (isAccepted) localStorage.token = token;
  else toast(t(WRONG));
  return isAccepted;
}
