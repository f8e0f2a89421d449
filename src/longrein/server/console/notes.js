// What the agent remembers of the user.
import { get, send } from "./api.js";
import { h, iconButton, panel, when } from "./dom.js";
import { t } from "./words.js";

export async function showNotes() {
  const list = h(".rows");
  if (panel(t("notes"), list)) await fill(list);
}

async function fill(list) {
  const { notes } = await get("notes");
  const forget = async ({ id, text }) => {
    if (!confirm(t("confirm-delete", text))) return;
    await send("DELETE", `notes/${id}`);
    await fill(list);
  };
  const row = (note) => h("", h(".about", note.text, h("small", when(note.at))), iconButton("bin", t("forget-note"), () => forget(note)));
  list.replaceChildren(...notes.map(row), notes.length ? "" : h("p.note", t("no-notes")));
}
