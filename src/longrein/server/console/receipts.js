// Links each figure of an answer to where it came from, and marks it there.
import { h } from "./dom.js";
import { t } from "./words.js";

const DATE = /\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?:\d\d|\d{4} ?年|\d\d? ?月 ?\d\d? ?[日号]/;
const GROUPED = /(?<![\d.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?/g;
const UNGROUPED = /(?<![\d.])\d+(?:\.\d+)?/g; // in a CSV row, 12,345 may be two numbers
const IN_AN_ANSWER = new RegExp(`(?<date>${DATE.source})|${GROUPED.source}`, "g");
const NEAR_WEIGHT = 100; // so that the rest of a paragraph only breaks a tie

export function linkReceipts(answer, receipts, cards) {
  const figures = receipts.filter(({ kind }) => kind === "number").sort((one, other) => other.text.length - one.text.length);
  for (const node of textsIn(answer).filter((each) => !each.parentElement.closest("a, pre, button, math"))) {
    for (const found of [...node.data.matchAll(IN_AN_ANSWER)].reverse()) {
      const isItsOwn = ({ text }) => /^[\d,.]+/.exec(text)[0] === found[0] && node.data.startsWith(text, found.index);
      const receipt = !found.groups.date && figures.find(isItsOwn);
      const card = receipt && cards.get(receipt.source);
      const wanted = card && { digits: receipt.found || found[0], ...wordsAround(node, found.index) };
      if (receipt && !receipt.source) wrap(node, found, h("span.unsupported"));
      else if (card) wrap(node, found, h("button.receipt", { title: t("from-source", card.phrase), onclick: () => card.reveal(wanted) }));
    }
  }
}

// The words that say which figure this is: those of its row or paragraph, and most of all those since the last clause.
function wordsAround(text, index) {
  const [block, before] = [text.parentElement.closest("tr, li, p") ?? text.parentElement, new Range()];
  before.setStart(block, 0);
  before.setEnd(text, index);
  const clause = spaced(before.cloneContents()).split(/[;,.] |[；，。、]| and /).at(-1);
  return { near: wordsOf(clause), far: wordsOf(spaced(block)) };
}

const spaced = (node) => textsIn(node).map(({ data }) => data).join(" ");
export const wordsOf = (text) => new Set(text.toLowerCase().match(/\p{Script=Han}|[^\s\p{P}\p{S}\p{Script=Han}]+/gu));

// Of the places in these nodes where the figure stands, however it is grouped, the one whose row fits its words best.
export function bestPlace(nodes, { digits, near = new Set(), far = new Set() }) {
  const places = [];
  for (const pattern of [GROUPED, UNGROUPED]) {
    for (const [at, text] of nodes.flatMap((node, at) => textsIn(node).map((text) => [at, text]))) {
      for (const found of text.data.matchAll(pattern)) {
        const [start, end] = [text.data.lastIndexOf("\n", found.index) + 1, found.index + found[0].length];
        if (plain(found[0]) !== plain(digits) || (start === found.index && text.data.startsWith("| ", end))) continue; // a line's number
        const row = text.parentElement.closest("tr");
        const words = [...wordsOf(row ? spaced(row) : text.data.slice(start).split("\n", 1)[0])];
        places.push({ at, text, found, fit: NEAR_WEIGHT * words.filter((each) => near.has(each)).length + words.filter((each) => far.has(each)).length });
      }
    }
  }
  return places.sort((one, other) => other.fit - one.fit)[0];
}

// Gives the mark.
export function markFigure(node, figure) {
  for (const old of node.querySelectorAll("mark")) old.replaceWith(old.textContent);
  node.normalize();
  const place = bestPlace([node], figure);
  return place && wrap(place.text, place.found, h("mark", { tabindex: -1 }));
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
