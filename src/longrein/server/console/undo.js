// Putting back a turn's files, what that did, and taking it back.
import { post } from "./api.js";
import { button, h } from "./dom.js";
import { t } from "./words.js";

export const undoButton = (runId, then) => reversal(t("undo-changes"), `runs/${runId}/undo`, then);

function reversal(label, path, then) {
  return button(".link.undo", label, async () => {
    await post(path, { force: false }).catch((error) => {
      if (!error.english?.includes("--force")) throw error;
      return confirm(`${error.message}\n\n${t("go-ahead")}`) && post(path, { force: true });
    });
    await then();
  });
}

export function undoneNote({ type, run, paths, removed, set_aside, lost }, then) {
  if (type === "redone") return h(".undone", h("", t("undo-taken-back")), undoButton(run, then));
  const kinds = [
    ["restored-files", paths.filter((path) => !removed.includes(path))],
    ["removed-files", removed],
    ["kept-versions", set_aside],
    ["no-copy-of", lost],
  ];
  const lines = kinds.filter(([, names]) => names.length).map(([words, names]) => h("", t(words, names.join(", "))));
  const redo = paths.length > 0 && reversal(t("redo-changes"), `runs/${run}/redo`, then);
  return h(".undone", lines.length ? lines : t("nothing-to-undo"), redo);
}
