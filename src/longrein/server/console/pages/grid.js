// One grid: its rows as they fill, sorted and filtered here, and what can be done to it.
import { blobAt, get, poll, post } from "../api.js";
import { ask, checkbox, confirmed } from "../dialogs.js";
import { button, count, h, icon, iconButton, save, whenChanged } from "../dom.js";
import { inNameOrder } from "../files/folders.js";
import { showFile } from "../files/preview.js";
import { counted, spoken, statusText, t } from "../words.js";
import { cellOf, showCell, textOf } from "./cells.js";
import { ColumnFields } from "./columns.js";
import { LongTable } from "./long_table.js";

const POLL_MS = 700;
const OPEN = ["queued", "running", "waiting"];

export class GridPage {
  #rows = new Map();
  #version = 0;
  #sorted = [];
  #order = { name: null, sign: 1 }; // by a column's name, or by the file's
  #syncing = Promise.resolve();
  #progress = h("p.note.progress", { role: "status" });
  #tally = h("small", { role: "status" });
  #filter = h("input", { type: "search", "aria-label": t("filter-rows"), placeholder: t("filter-rows"), oninput: () => this.#showRows() });
  #onlyDoubts = h("input", { type: "checkbox", onchange: () => this.#showRows() });
  #table = new LongTable(t("page.grids"), (row) => this.#cellsOf(row), (row, at) => this.#open(row, at));
  #showPlan = whenChanged(() => this.#sort());

  constructor({ value: id, node, header, signal }) {
    this.id = id;
    this.path = `grids/${encodeURIComponent(id)}`;
    this.header = header;
    this.signal = signal;
    this.node = node;
    this.widen = button("", [icon("plus"), t("add-column")], () => this.#addColumns());
    this.run = button("", t("run-grid-again"), () => (this.isOpen ? post(`runs/${this.grid.run_id}/cancel`).then(() => this.#sync()) : this.#run(this.columns)));
  }

  get columns() {
    return this.grid.plan.columns;
  }

  get isOpen() {
    return OPEN.includes(this.grid.status);
  }

  async open() {
    await this.#sync();
    const download = (format, label) => button("", [icon("down"), label], async () => save(await blobAt(`${this.path}/file?format=${format}`), `${this.header.title.slice(0, 40)}.${format}`));
    const tools = h(".toolbar", this.#filter, checkbox(t("only-to-check"), this.#onlyDoubts), this.widen, this.run, download("xlsx", "Excel"), download("csv", "CSV"));
    this.header.showActions(this.header.renameButton(t("rename-grid"), () => this.id), this.header.deleteButton(t("delete-grid"), () => this.id));
    this.node.classList.add("full");
    this.node.append(tools, this.#progress, this.#table.node, this.#tally);
    poll(this.signal, POLL_MS, async () => this.isOpen && this.#sync());
  }

  // One at a time, so that no older row takes the place of a newer.
  #sync() {
    this.#syncing = this.#syncing.catch(() => {}).then(() => this.#fetchNew());
    return this.#syncing;
  }

  async #fetchNew() {
    const grid = await get(`${this.path}?after=${this.#version}`, { signal: this.signal });
    for (const row of grid.rows) {
      this.#rows.set(row.path, row);
      this.#version = Math.max(this.#version, row.version);
    }
    if (this.#rows.size > grid.count) {
      [this.#rows, this.#version] = [new Map(), 0]; // some files have gone
      return this.#fetchNew();
    }
    this.grid = grid;
    this.header.title = grid.title;
    this.#showPlan([grid.plan, this.#version, grid.count]);
    this.#showProgress();
  }

  #showProgress() {
    const { status, outlook, error, count: all } = this.grid;
    const done = this.#sorted.filter((row) => row.problem || this.columns.every((column) => cellOf(row, column).state !== "unread")).length;
    const words = [this.isOpen && all ? t("done-of", count(done), count(all)) : statusText(status), spoken(this.isOpen ? outlook : error)];
    const bar = this.isOpen ? h("progress", { value: done, max: all || 1, "aria-label": statusText(status) }) : "";
    this.#progress.replaceChildren(bar, ` ${words.filter(Boolean).join(" · ")}`);
    this.#progress.classList.toggle("error", status === "failed");
    [this.widen.disabled, this.run.textContent] = [this.isOpen, t(this.isOpen ? "stop" : "run-grid-again")];
  }

  #sort() {
    const column = this.columns.find(({ name }) => name === this.#order.name);
    const keyOf = (row) => (column ? cellOf(row, column).value : row.path);
    const compare = column?.kind === "number" ? (one, other) => one - other : (one, other) => inNameOrder(textOf(one), textOf(other));
    const keyed = [...this.#rows.values()].map((row) => ({ row, key: keyOf(row) }));
    // An empty cell comes last either way.
    keyed.sort((one, other) => Number(one.key === null) - Number(other.key === null) || this.#order.sign * compare(one.key, other.key) || inNameOrder(one.row.path, other.row.path));
    this.#sorted = keyed.map(({ row }) => row);
    this.#table.showHead([null, ...this.columns].map((each) => this.#heading(each, column ?? null)));
    this.#showRows();
  }

  #heading(column, sortedBy) {
    const sortBy = () => {
      this.#order = { name: column?.name ?? null, sign: column === sortedBy ? -this.#order.sign : 1 };
      this.#sort();
    };
    const drop = column && this.columns.length > 1 && iconButton("close", t("remove-named", column.name), () => this.#removeColumn(column));
    const order = column === sortedBy && (this.#order.sign > 0 ? "ascending" : "descending");
    return h("th", { scope: "col", "aria-sort": order, title: column?.description || null }, h("", button(".sort", h("span", column?.name ?? t("file")), sortBy), drop));
  }

  #showRows() {
    const words = this.#filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const hasWords = (row) => {
      const text = [row.path, ...this.columns.map((column) => textOf(cellOf(row, column).value))].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const needsALook = (row) => row.problem || this.columns.some((column) => ["doubtful", "blank"].includes(cellOf(row, column).state));
    const rows = this.#sorted.filter((row) => (!words.length || hasWords(row)) && (!this.#onlyDoubts.checked || needsALook(row)));
    this.#table.showRows(rows);
    const all = counted("row", this.#sorted.length);
    this.#tally.textContent = `${rows.length < this.#sorted.length ? t("done-of", count(rows.length), all) : all} · ${t("grid-hint")}`;
  }

  #cellsOf(row) {
    const { folder } = this.grid.plan;
    const name = row.path.startsWith(`${folder}/`) ? row.path.slice(folder.length + 1) : row.path;
    const cells = this.columns.map((column, at) => {
      const { value, state } = cellOf(row, column);
      const text = state === "unread" && !at ? spoken(row.problem) : textOf(value);
      const look = column.kind === "number" && state !== "unread" ? "td.number" : "td";
      return h(look, { "data-state": state, title: ["corrected", "doubtful"].includes(state) ? t(`cell.${state}`) : text || null }, text);
    });
    return [h("td", { "data-state": row.problem && "doubtful", title: [row.path, spoken(row.problem)].join("\n").trim() }, name), cells];
  }

  #open(row, at) {
    const column = this.columns[at - 1];
    if (!column) return showFile(row.path, { above: row.problem && h("p.notice", spoken(row.problem)) });
    return showCell(row, column, (text) => post(`${this.path}/corrections`, { path: row.path, column: column.name, text }).then(() => this.#sync()));
  }

  #addColumns() {
    const fields = new ColumnFields();
    return ask(t("add-column"), fields.node, t("fill-grid"), () => this.#run([...this.columns, ...fields.value]));
  }

  async #removeColumn(column) {
    const label = t("remove-named", column.name);
    if (await confirmed(label, t("remove-column-hint"), t("remove"))) await this.#run(this.columns.filter(({ name }) => name !== column.name));
  }

  async #run(columns) {
    await post(`${this.path}/runs`, { ...this.grid.plan, columns });
    await this.#sync();
  }
}
