// CommonMark with tables, as tokens, changed only where it would misread or lose what a model wrote.
import MarkdownIt from "./markdown-it.vendored.js";

const CJK = /[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]/;
// Chinese belongs to an address only where it starts a part of it, since no space need follow one.
const ADDRESS = /:\/\/(?:[!#-&*-;=?-Z_a-z~]|\([\w%,.-]*\)|(?<=[/=#])[\u3400-\u9fff]+)+/y;
const RULER = /^(?=.*\|)[\s|:]*-[-\s|:]*$/;

// HTML stays text, and so does a line that defines a link, which would otherwise vanish.
const lexer = new MarkdownIt({ html: false, maxNesting: 24 }).disable("reference");

lexer.inline.State = class extends lexer.inline.State {
  scanDelims(start, canSplitWord) {
    const scanned = super.scanDelims(start, canSplitWord);
    const [before, after] = [this.src[start - 1] ?? " ", this.src[start + scanned.length] ?? " "];
    if (/[\d)]/.test(before) && /[\d(]/.test(after)) return { ...scanned, can_open: false, can_close: false }; // 2*3*4
    if (this.src[start] === "_" || !CJK.test(before + after)) return scanned;
    // CommonMark wants a space beside punctuation at the edge of bold text, and Chinese has no spaces.
    return { ...scanned, can_open: /\S/.test(after), can_close: /\S/.test(before) };
  }
};

lexer.inline.ruler.before("escape", "address", (state, isSilent) => {
  if (isSilent || state.linkLevel || state.src[state.pos] !== ":") return false;
  ADDRESS.lastIndex = state.pos;
  const [scheme, rest] = [/https?$/i.exec(state.pending.slice(-5))?.[0], ADDRESS.exec(state.src)?.[0].replace(/[.,;:!?*_~]+$/, "")];
  if (!scheme || !rest || state.pos + rest.length > state.posMax) return false;
  state.pending = state.pending.slice(0, -scheme.length);
  state.push("link_open", "a", 1).attrs = [["href", scheme + rest]];
  state.push("text", "", 0).content = scheme + rest;
  state.push("link_close", "a", -1);
  state.pos += rest.length;
  return true;
});

export const tokensOf = (text) => lexer.parse(withWholeRows(text), {});

// A table drops the cells beyond its header's. So a bar in code, or one too many, is made part of its cell.
function withWholeRows(text) {
  let [width, isCode] = [0, false];
  const fitted = (line) => {
    if (/^\s*(```|~~~)/.test(line)) isCode = !isCode;
    if (isCode || !line.trim()) width = 0;
    else if (RULER.test(line)) width = line.match(/-+/g).length;
    else if (width) return fittedRow(line, width);
    return line;
  };
  return text.split("\n").map(fitted).join("\n");
}

function fittedRow(row, width) {
  let bars = /^\s*\|/.test(row) ? 0 : 1;
  return row.replace(/\\\||\||`[^`]*`/g, (found, at) => {
    if (found !== "|") return found.replace(/(?<!\\)\|/g, "\\|");
    return ++bars <= width || !row.slice(at + 1).trim() ? "|" : "\\|";
  });
}
