// What has been typed and not sent, for each user and session. It outlasts a reload, a change of language and a new token.
const prefix = () => (sessionStorage.user ? `draft of ${sessionStorage.user}:` : "draft:");

export const draftOf = (session) => JSON.parse(localStorage.getItem(prefix() + session) ?? "{}");

export const forgetDraft = (session) => localStorage.removeItem(prefix() + session);

export function forgetAllDrafts() {
  for (const name of Object.keys(localStorage)) if (name.startsWith(prefix())) localStorage.removeItem(name);
}

export function keepDraft(session, draft) {
  try {
    if (draft.text || draft.paths.length || draft.editing) localStorage.setItem(prefix() + session, JSON.stringify(draft));
    else forgetDraft(session);
  } catch {
    forgetDraft(session); // it is too large to keep, and an older one must not come back in its place
  }
}
