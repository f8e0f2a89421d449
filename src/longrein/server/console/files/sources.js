// The files and places behind an answer. A click opens the passage, and its page with the words marked.
import { h } from "../dom.js";
import { bestPlace, markFigure, wordsOf } from "../receipts.js";
import { spoken } from "../words.js";
import { showFile } from "./preview.js";
import { asOf } from "./versions.js";

const PLACE = /\b(page|slide|clause|line)s? [\d.-]+|^sheet .+/g;
const SENTENCE = /(?<=[。！？；\n]|[.!?;] )/;
const MARKER = /^\[(Page|Slide) \d+\]\n?/gm; // which tells a model where a page starts
const SHORT_CHARS = 200;

export const placeOf = (where = "") => where.replace(/^lines (\d+)-\1$/, "line $1").replace(PLACE, (place) => spoken(place));
const labelOf = ({ path, where }) => [path, placeOf(where)].filter(Boolean).join(" · ");

// `at` is when they were read, and `answer` is what rests on them.
export function sourceList(sources, at, answer = "") {
  const chip = (source) =>
    /^https?:\/\//.test(source.path)
      ? h("a.source", { href: source.path, target: "_blank", rel: "noreferrer" }, source.path)
      : h("button.source", { onclick: () => showSource(source, { at, answer }), ...asOf(source.path, at) }, h("span", labelOf(source)));
  return h(".sources", sources.map(chip));
}

export function showSource(source, { at = 0, answer = "", figure = null, above = null }) {
  const sentences = (source.text ?? "").replace(MARKER, "").split(SENTENCE).map((text) => h("span", text));
  const telling = tellingOf(sentences, answer, figure);
  if (figure && bestPlace(telling, figure)) markFigure(telling[0], figure);
  else if (telling.length < sentences.length) for (const each of telling) each.replaceChildren(h("mark", each.textContent));
  const passage = source.text && h("blockquote.passage", { tabindex: 0 }, sentences);
  const texts = telling.map(({ textContent }) => textContent);
  const words = (telling.length < sentences.length ? texts : [texts.join("")]).map((text) => text.slice(0, 2000));
  const cited = { words, page: source.page ?? 0, where: source.where };
  const shown = showFile(source.path, { title: labelOf(source), at, above: [above, passage], cited: source.text || source.where ? cited : null });
  if (passage) passage.querySelector("mark")?.scrollIntoView({ block: "center" });
  return shown;
}

// The sentence that has the figure or, of a long passage, those that have most in common with the answer.
function tellingOf(sentences, answer, figure) {
  const place = figure && bestPlace(sentences, figure);
  if (place) return [sentences[place.at]];
  if (!answer || sentences.map(({ textContent }) => textContent).join("").length <= SHORT_CHARS) return sentences;
  const [said, wordsOfEach] = [wordsOf(answer), sentences.map(({ textContent }) => wordsOf(textContent))];
  // A word that most sentences have says little about any of them.
  const weight = (word) => (said.has(word) ? (/\d/.test(word) ? 3 : 1) / wordsOfEach.filter((each) => each.has(word)).length : 0);
  const scores = wordsOfEach.map((words) => [...words].reduce((sum, word) => sum + weight(word), 0));
  const best = Math.max(...scores);
  return best ? sentences.filter((_, at) => scores[at] >= 0.6 * best).slice(0, 5) : sentences;
}
