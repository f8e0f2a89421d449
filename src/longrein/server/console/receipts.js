// Links each figure of an answer to where it came from, and marks it there.
import { h } from "./dom.js";
import { t } from "./words.js";

const DATE = /\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?:\d\d|\d{4} ?年|\d\d? ?月 ?\d\d? ?[日号]/;
const GROUPED = /(?<![\d.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?/g;
const UNGROUPED = /(?<![\d.])\d+(?:\.\d+)?/g; // in a CSV row, 12,345 may be two numbers
const IN_AN_ANSWER = new RegExp(`(?<date>${DATE.source})|${GROUPED.source}`, "g");

export function linkReceipts(answer, receipts, cards) {
  const figures = receipts.filter(({ kind }) => kind === "number").sort((one, other) => other.text.length - one.text.length);
  for (const node of textsIn(answer).filter((each) => !each.parentElement.closest("a, pre, button"))) {
    for (const found of [...node.data.matchAll(IN_AN_ANSWER)].reverse()) {
      const isItsOwn = ({ text }) => /^[\d,.]+/.exec(text)[0] === found[0] && node.data.startsWith(text, found.index);
      const receipt = !found.groups.date && figures.find(isItsOwn);
      const card = receipt && cards.get(receipt.source);
      if (receipt && !receipt.source) wrap(node, found, h("span.unsupported"));
      else if (card) wrap(node, found, h("button.receipt", { title: t("from-source", card.name), onclick: () => card.reveal(receipt.found || found[0]) }));
    }
  }
}

// Marks the first whole number in the node that is the figure, however it is grouped. Gives the mark.
export function markFigure(node, figure) {
  for (const old of node.querySelectorAll("mark")) old.replaceWith(old.textContent);
  node.normalize();
  for (const pattern of [GROUPED, UNGROUPED]) {
    for (const text of textsIn(node)) {
      const isLineNumber = ({ index, 0: digits }) => (!index || text.data[index - 1] === "\n") && text.data.startsWith("| ", index + digits.length);
      const found = [...text.data.matchAll(pattern)].find((each) => plain(each[0]) === plain(figure) && !isLineNumber(each));
      if (found) return wrap(text, found, h("mark", { tabindex: -1 }));
    }
  }
}

// As text, since a long id is no JavaScript number.
const plain = (digits) => digits.replaceAll(",", "").replace(/(\.\d*?)0+$/, "$1").replace(/\.$/, "");

function wrap(text, found, wrapper) {
  const range = new Range();
  range.setStart(text, found.index);
  range.setEnd(text, found.index + found[0].length);
  range.surroundContents(wrapper);
  return wrapper;
}

function textsIn(node) {
  const [walker, texts] = [document.createTreeWalker(node, NodeFilter.SHOW_TEXT), []];
  while (walker.nextNode()) texts.push(walker.currentNode);
  return texts;
}
