// Putting back a turn's files, and what that did.
import { post } from "./api.js";
import { button, h } from "./dom.js";
import { t } from "./words.js";

export function undoButton(runId, then) {
  return button(".link.undo", t("Undo changes"), async () => {
    await post(`runs/${runId}/undo`, { force: false }).catch((error) => {
      if (!error.english?.includes("--force")) throw error;
      return confirm(`${error.message}\n\n${t("Go ahead?")}`) && post(`runs/${runId}/undo`, { force: true });
    });
    await then();
  });
}

export function undoneNote({ paths, removed, set_aside, lost }) {
  const kinds = [
    ["Restored: {}", paths.filter((path) => !removed.includes(path))],
    ["Removed: {}", removed],
    ["Your version is kept as: {}", set_aside],
    ["No copy was kept of: {}", lost],
  ];
  const lines = kinds.filter(([, names]) => names.length).map(([words, names]) => h("", t(words, names.join(", "))));
  return h(".undone", lines.length ? lines : t("Nothing was left to undo."));
}
