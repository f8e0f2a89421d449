// The workspace: each file, and whether a search covers it.
import { get } from "./api.js";
import { button, count, h, iconButton, panel, when } from "./dom.js";
import { download, showPreview } from "./preview.js";
import { filePicker, upload } from "./upload.js";
import { spoken, t } from "./words.js";

export async function showFiles() {
  const [list, bars] = [h(".rows"), h(".tray")];
  const picker = filePicker(async (files) => (await upload(files, bars)).length && fill(list));
  if (panel(t("files"), picker, button("", t("upload-files"), () => picker.click()), bars, list)) await fill(list);
}

async function fill(list) {
  const { files, truncated } = await get("files");
  const states = new Map(files.map(({ path }) => [path, h("small.indexed")]));
  const row = ({ path, size, modified_at }) => {
    const facts = h("small", `${count(Math.ceil(size / 1000))} KB · ${when(modified_at)}`);
    const name = h(".about", button(".link", path, () => showPreview(path)), facts, states.get(path));
    return h("", name, iconButton("down", t("download"), () => download(path)));
  };
  const remark = truncated ? t("only-first-listed") : files.length ? "" : t("empty-workspace");
  list.replaceChildren(...files.sort((one, other) => other.modified_at - one.modified_at).map(row), h("p.note", remark));
  for (let known = -1, index; list.isConnected; known = index.waiting) {
    index = await get("index");
    for (const [path, state] of states) showState(state, Object.hasOwn(index.files, path) ? index.files[path] : null, index.waiting);
    if (!index.waiting || index.waiting === known) break;
  }
}

function showState(state, problem, isIndexing) {
  state.dataset.state = problem ? "unread" : problem === null ? "" : "ok";
  if (problem === null) state.textContent = t(isIndexing ? "not-indexed" : "not-searched");
  else state.textContent = problem ? t("not-read-in-full", spoken(problem)) : t("indexed");
}
