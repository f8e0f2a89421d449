// Puts files from this computer into the workspace. None replaces another, and one that fails stays in view.
import { pathOf, putFile } from "../api.js";
import { h, iconButton, toast } from "../dom.js";
import { listed, t } from "../words.js";

const MOST_BYTES = 100_000_000;

// `take` is given each file with its path, which for a folder's starts with that folder.
export function filePicker(take, isForAFolder = false) {
  const onchange = ({ target }) => {
    const chosen = [...target.files].map((file) => ({ file, path: file.webkitRelativePath || file.name }));
    target.value = "";
    return take(chosen);
  };
  return h("input", { type: "file", multiple: true, hidden: true, webkitdirectory: isForAFolder, onchange });
}

export function dropHandlers(take) {
  const ondrop = async (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const found = items.map((item, at) => (item.webkitGetAsEntry() ? filesIn(item.webkitGetAsEntry()) : named(event.dataTransfer.files[at])));
    await take((await Promise.all(found)).flat());
  };
  return { ondrop, ondragover: (event) => event.preventDefault() };
}

export const named = (file) => ({ file, path: file.name });

async function filesIn(entry) {
  if (entry.isFile) return [{ file: await new Promise((resolve, reject) => entry.file(resolve, reject)), path: entry.fullPath.slice(1) }];
  const [reader, found] = [entry.createReader(), []];
  const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  for (let some = await next(); some.length; some = await next()) found.push(...(await Promise.all(some.map(filesIn))).flat());
  return found;
}

export class Uploads {
  node = h(".uploads", { role: "status" });
  done = Promise.resolve();
  failures = new Map(); // why, by each one's node

  constructor(onSaved) {
    this.onSaved = onSaved;
  }

  add(uploads) {
    this.done = this.done.then(() => this.#send(uploads));
    return this.done;
  }

  async #send(uploads) {
    const [label, bar, saved, renamed] = [h("span"), h("progress", { max: uploads.length, "aria-label": t("upload-files") }), [], []];
    const chip = this.node.appendChild(h(".chip.uploading", label, bar));
    for (const [at, upload] of uploads.entries()) {
      label.textContent = uploads.length > 1 ? t("done-of", at + 1, uploads.length) : upload.path;
      try {
        if (upload.file.size > MOST_BYTES) throw new Error(t("upload-too-large", upload.path));
        const { path } = await putFile(`files/${pathOf(upload.path)}?keep_both=true`, upload.file, (share) => (bar.value = at + share));
        saved.push(path);
        if (path !== upload.path) renamed.push(path);
      } catch ({ message }) {
        this.#showFailure(upload, message);
      }
    }
    chip.remove();
    if (renamed.length) toast(t("saved-beside", listed(renamed)));
    this.onSaved(saved);
  }

  #showFailure(upload, message) {
    const dismiss = () => this.failures.delete(chip) && chip.remove();
    const retry = iconButton("again", t("retry-named", upload.path), () => [dismiss(), this.add([upload])]);
    const why = t("not-uploaded", upload.path, message);
    const chip = h(".chip.failed", h("span", why), retry, iconButton("close", t("remove-named", upload.path), dismiss));
    this.failures.set(this.node.appendChild(chip), why);
  }
}
