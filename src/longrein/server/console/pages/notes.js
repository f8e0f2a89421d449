// What the agent remembers of the user.
import { get, remove } from "../api.js";
import { confirmed } from "../dialogs.js";
import { h, iconButton, refill, when } from "../dom.js";
import { t } from "../words.js";

export default async function showNotes({ node }) {
  const list = h(".rows");
  node.append(h("p.lead", t("notes-hint")), list);
  await fill(list);
}

async function fill(list) {
  const { notes } = await get("notes");
  const forget = async ({ id, text }) => {
    if (!(await confirmed(t("forget-note"), t("confirm-delete", text), t("delete")))) return;
    await remove(`notes/${id}`);
    await fill(list);
  };
  const row = (note) => h("", { "data-key": note.id }, h(".about", note.text, h("small", when(note.at))), iconButton("bin", t("forget-note"), () => forget(note)));
  refill(list, notes.map(row), !notes.length && h("p.empty", t("no-notes")));
}
