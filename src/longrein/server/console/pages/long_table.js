// A table of any length, of which only the rows in view exist. The arrow keys move in it, and Enter opens a cell.
import { h } from "../dom.js";

const ROW_PX = 36; // as in the style sheet
const SPARE_ROWS = 8;

export class LongTable {
  #head = h("thead");
  #body = h("tbody");
  #rows = [];
  #at = { row: 0, column: 0 };
  #drawn = "";

  // `cellsOf` gives a row's `td` nodes, and `open` is given a row and the number of a column.
  constructor(label, cellsOf, open) {
    this.cellsOf = cellsOf;
    this.open = open;
    const handlers = { onkeydown: (event) => this.#press(event), onclick: (event) => this.#click(event) };
    this.table = h("table", { role: "grid", tabindex: 0, "aria-label": label, ...handlers }, this.#head, this.#body);
    this.node = h(".long-table", { onscroll: () => this.#draw() }, this.table);
    new ResizeObserver(() => this.#draw()).observe(this.node);
  }

  showHead(cells) {
    const focused = [...this.#head.querySelectorAll("button")].indexOf(document.activeElement);
    this.#head.replaceChildren(h("tr", { "aria-rowindex": 1 }, cells));
    this.table.style.setProperty("--columns", cells.length);
    this.#head.querySelectorAll("button")[focused]?.focus();
  }

  showRows(rows) {
    [this.#rows, this.#drawn, this.table.ariaRowCount] = [rows, "", rows.length + 1];
    this.#at.row = Math.max(0, Math.min(this.#at.row, rows.length - 1));
    this.#draw();
  }

  #draw() {
    const inView = Math.ceil(this.node.clientHeight / ROW_PX);
    const first = Math.max(0, Math.min(Math.floor(this.node.scrollTop / ROW_PX), this.#rows.length - inView) - SPARE_ROWS);
    const rows = this.#rows.slice(first, first + inView + 2 * SPARE_ROWS);
    const wanted = [first, rows.length, this.#at.row, this.#at.column].join();
    if (wanted === this.#drawn) return;
    this.#drawn = wanted;
    const gap = (count) => h("tr.gap", { "aria-hidden": "true", style: { height: `${count * ROW_PX}px` } });
    const lines = rows.map((row, at) => h("tr", { "aria-rowindex": first + at + 2 }, this.cellsOf(row)));
    this.#body.replaceChildren(gap(first), ...lines, gap(this.#rows.length - first - rows.length));
    const current = lines[this.#at.row - first]?.cells[this.#at.column];
    if (current) current.id = "current-cell";
    if (current) this.table.setAttribute("aria-activedescendant", current.id);
    else this.table.removeAttribute("aria-activedescendant");
  }

  #click({ target }) {
    const cell = target.closest("td");
    if (!cell) return;
    this.#at = { row: cell.parentElement.ariaRowIndex - 2, column: cell.cellIndex };
    this.#draw();
    return this.open(this.#rows[this.#at.row], this.#at.column);
  }

  #press(event) {
    if (event.target !== this.table || !this.#rows.length) return;
    const page = Math.floor(this.node.clientHeight / ROW_PX) - 1;
    const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1], PageUp: [-page, 0], PageDown: [page, 0], Home: [-Infinity, 0], End: [Infinity, 0] };
    if (event.key !== "Enter" && !moves[event.key]) return;
    event.preventDefault();
    if (event.key === "Enter") return this.open(this.#rows[this.#at.row], this.#at.column);
    const within = (number, count) => Math.max(0, Math.min(number, count - 1));
    const [down, across] = moves[event.key];
    this.#at = { row: within(this.#at.row + down, this.#rows.length), column: within(this.#at.column + across, this.#head.rows[0].cells.length) };
    const top = this.#at.row * ROW_PX;
    this.node.scrollTop = Math.min(top, Math.max(this.node.scrollTop, top + 2 * ROW_PX - this.node.clientHeight));
    this.#draw();
    this.table.querySelector("#current-cell").scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
