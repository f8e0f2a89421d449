// Putting back a turn's files, what that did, and taking it back.
import { post } from "./api.js";
import { button, h } from "./dom.js";
import { t } from "./words.js";

export const undoButton = (runId, then) => reversal(t("Undo changes"), `runs/${runId}/undo`, then);

function reversal(label, path, then) {
  return button(".link.undo", label, async () => {
    await post(path, { force: false }).catch((error) => {
      if (!error.english?.includes("--force")) throw error;
      return confirm(`${error.message}\n\n${t("Go ahead?")}`) && post(path, { force: true });
    });
    await then();
  });
}

export function undoneNote({ type, run, paths, removed, set_aside, lost }, then) {
  if (type === "redone") return h(".undone", h("", t("The undo was taken back.")), undoButton(run, then));
  const kinds = [
    ["Restored: {}", paths.filter((path) => !removed.includes(path))],
    ["Removed: {}", removed],
    ["Your version is kept as: {}", set_aside],
    ["No copy was kept of: {}", lost],
  ];
  const lines = kinds.filter(([, names]) => names.length).map(([words, names]) => h("", t(words, names.join(", "))));
  const redo = paths.length > 0 && reversal(t("Redo changes"), `runs/${run}/redo`, then);
  return h(".undone", lines.length ? lines : t("Nothing was left to undo."), redo);
}
