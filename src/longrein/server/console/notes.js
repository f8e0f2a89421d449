// What the agent remembers of the user.
import { get, send } from "./api.js";
import { h, iconButton, panel, when } from "./dom.js";
import { t } from "./words.js";

export async function showNotes() {
  const list = h(".rows");
  if (panel(t("Notes"), list)) await fill(list);
}

async function fill(list) {
  const { notes } = await get("notes");
  const forget = async ({ id, text }) => {
    if (!confirm(t("Delete “{}” for good?", text))) return;
    await send("DELETE", `notes/${id}`);
    await fill(list);
  };
  const row = (note) => h("", h(".about", note.text, h("small", when(note.at))), iconButton("bin", t("Forget this"), () => forget(note)));
  list.replaceChildren(...notes.map(row), notes.length ? "" : h("p.note", t("Nothing is remembered yet. Tell the agent what to keep in mind.")));
}
