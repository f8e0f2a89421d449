// What has been typed and not sent, for each session. It outlasts a reload, a change of language and a new sign-in.
const nameOf = (session) => `draft:${session ?? ""}`;

export const draftOf = (session) => JSON.parse(localStorage.getItem(nameOf(session)) ?? "{}");

export const forgetDraft = (session) => localStorage.removeItem(nameOf(session));

export function keepDraft(session, draft) {
  try {
    if (draft.text || draft.paths.length) localStorage.setItem(nameOf(session), JSON.stringify(draft));
    else forgetDraft(session);
  } catch {
    forgetDraft(session); // it is too large to keep, and an older one must not come back in its place
  }
}
