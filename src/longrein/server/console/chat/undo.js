// Putting back a turn's files, what that did, and taking it back.
import { get, post } from "../api.js";
import { confirmed } from "../dialogs.js";
import { button, h } from "../dom.js";
import { t } from "../words.js";

export const undoButton = (runId, then) => reversal(t("undo-changes"), `runs/${runId}/undo`, then);

export function reversal(label, path, then) {
  return button(".link.undo", label, async () => {
    await post(path, { force: false }).catch(async (error) => {
      if (!error.english?.includes("--force")) throw error;
      return (await confirmed(label, await withoutJargon(error.message), t("do-it-anyway"))) && post(path, { force: true });
    });
    await then();
  });
}

// The refusal with each run named by its request, and with no word of the terminal's option.
async function withoutJargon(refusal) {
  let text = refusal.split(/(?<=[.] |。)/).filter((sentence) => !sentence.includes("--force")).join("");
  for (const { run_id, input } of (await get("runs")).runs) text = text.replaceAll(run_id, () => t("quoted", input.slice(0, 60)));
  return `${text} ${t("force-hint")}`;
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
