// The workspace, a folder at a time: uploading, renaming, moving and deleting.
import { get } from "../api.js";
import { button, bytes, count, h, icon, iconButton, refill, reporting, when } from "../dom.js";
import { crumbs, inNameOrder, listing, within } from "../files/folders.js";
import { download, nameOf, showFile } from "../files/preview.js";
import { dropHandlers, filePicker, Uploads } from "../files/upload.js";
import { route } from "../route.js";
import { spoken, t } from "../words.js";
import { Filing } from "./filing.js";

const ROWS_AT_ONCE = 200;

export default (view) => new FilesPage(view).refresh();

class FilesPage {
  #list = h(".rows.listing");
  #selection = h(".toolbar.selection", { hidden: true });
  #chosen = new Set();
  #limit = ROWS_AT_ONCE;
  #listings = 0;
  #index = { files: {}, waiting: 1 };
  #filing = new Filing(() => this.refresh());
  #search = h("input", { type: "search", "aria-label": t("search-files"), placeholder: t("search-files"), oninput: () => this.refresh(false) });

  constructor({ value: folder, node, header, signal }) {
    this.folder = folder;
    this.signal = signal;
    const uploads = new Uploads(reporting(() => this.refresh()));
    const take = (found) => uploads.add(found.map(({ file, path }) => ({ file, path: within(folder, path) })));
    const [files, folders] = [filePicker(take), filePicker(take, true)];
    const tools = h(
      ".toolbar",
      this.#search,
      button(".primary", [icon("up"), t("upload-files")], () => files.click()),
      button("", t("upload-folder"), () => folders.click()),
      button("", t("new-folder"), () => this.#filing.makeFolder(folder)),
    );
    header.showActions(button(".plain", t("recent-changes"), () => this.#filing.showRecent()));
    const way = folder && crumbs(folder, (path) => route.open("files", path));
    node.append(h(".droppable", dropHandlers(take), files, folders, tools, way, uploads.node, this.#list, this.#selection));
  }

  async refresh(mayHaveChanged = true) {
    const [number, words] = [++this.#listings, this.#search.value.trim().slice(0, 200)];
    const found = await listing(this.folder, words);
    if (number !== this.#listings) return; // a later search has overtaken it
    this.#draw(found, words);
    if (mayHaveChanged) reporting(() => this.#followIndex(number))();
  }

  #draw(found, words) {
    const sorted = (entries) => entries.toSorted((one, other) => inNameOrder(one.path, other.path));
    const entries = [...sorted(found.folders).map((each) => ({ ...each, isFolder: true })), ...sorted(found.files)];
    const showMore = () => {
      this.#limit += ROWS_AT_ONCE;
      this.#draw(found, words);
    };
    const more = entries.length > this.#limit && h("p", { "data-key": "" }, button("", t("show-more", count(entries.length - this.#limit)), showMore));
    const empty = !entries.length && h("p.empty", t(words ? "no-matching-file" : "empty-folder"));
    this.#chosen = new Set(entries.map(({ path }) => path).filter((path) => this.#chosen.has(path)));
    refill(this.#list, entries.slice(0, this.#limit).map((each) => this.#row(each, words)), more, empty, found.truncated && h("p.note", t("only-first-listed")));
    this.#showSelection();
    this.#showIndex();
  }

  #row({ path, size, modified_at, isFolder }, words) {
    const onchange = ({ target }) => {
      this.#chosen[target.checked ? "add" : "delete"](path);
      this.#showSelection();
    };
    const name = words ? path : nameOf(path);
    const open = button(".link", name, () => (isFolder ? route.open("files", path) : showFile(path)));
    const facts = !isFolder && [h("small", `${bytes(size)} · ${when(modified_at)}`), h("small.indexed", { "data-file": path })];
    const actions = [
      !isFolder && iconButton("down", t("download-named", name), () => download(path)),
      iconButton("pen", t("rename-named", name), () => this.#filing.rename(path)),
      iconButton("move", t("move-named", name), () => this.#filing.move([path])),
      iconButton("bin", t("delete-named", name), () => this.#filing.remove([path])),
    ];
    const tick = h("input", { type: "checkbox", "aria-label": t("select-named", name), checked: this.#chosen.has(path), onchange });
    return h("", { "data-key": path }, tick, icon(isFolder ? "folder" : "file"), h(".about", open, facts), h(".row-actions", actions));
  }

  #showSelection() {
    const paths = [...this.#chosen];
    this.#selection.hidden = !paths.length;
    const actions = [button("", t("move"), () => this.#filing.move(paths)), button(".danger", t("delete"), () => this.#filing.remove(paths))];
    this.#selection.replaceChildren(h("span", { role: "status" }, t("selected", paths.length)), ...actions);
  }

  // Each look has the service index for a few seconds more.
  async #followIndex(number) {
    for (let known = -1; !this.signal.aborted; known = this.#index.waiting) {
      this.#index = await get("index", { signal: this.signal });
      this.#showIndex();
      if (!this.#index.waiting || this.#index.waiting === known || number !== this.#listings) return;
    }
  }

  #showIndex() {
    const { files, waiting } = this.#index;
    for (const state of this.#list.querySelectorAll(".indexed")) {
      const problem = Object.hasOwn(files, state.dataset.file) ? files[state.dataset.file] : null;
      state.dataset.state = problem ? "unread" : "";
      if (problem === null) state.textContent = t(waiting ? "not-indexed" : "not-searched");
      else state.textContent = problem ? t("not-read-in-full", spoken(problem)) : t("indexed");
    }
  }
}
