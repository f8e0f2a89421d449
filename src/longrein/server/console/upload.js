// Puts files from this computer into the workspace.
import { pathOf, put } from "./api.js";
import { h, toast } from "./dom.js";
import { t } from "./words.js";

const MOST_BYTES = 100_000_000;

export function filePicker(take) {
  const onchange = ({ target }) => {
    const chosen = [...target.files];
    target.value = "";
    return take(chosen);
  };
  return h("input", { type: "file", multiple: true, hidden: true, onchange });
}

// Shows a bar for each file in `place` meanwhile, and gives the names of those that were saved.
export async function upload(files, place) {
  const saved = [];
  for (const file of files) {
    const bar = h("progress", { value: 0, "aria-label": t("uploading", file.name) });
    const chip = place.appendChild(h("span.chip.uploading", file.name, bar));
    const attempt = async (query) => saved.push((await put(`files/${pathOf(file.name)}${query}`, file, (share) => (bar.value = share))).path);
    try {
      if (file.size > MOST_BYTES) throw new Error(t("upload-too-large", file.name));
      await attempt("").catch((error) => {
        if (error.status !== 409) throw error;
        return confirm(t("confirm-replace", file.name)) && attempt("?overwrite=true");
      });
    } catch (error) {
      toast(error.message);
    }
    chip.remove();
  }
  return saved;
}
