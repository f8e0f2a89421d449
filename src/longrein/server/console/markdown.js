// The Markdown that models write, as nodes. HTML stays text, an image becomes a link, and a link must be to the web.
import { h } from "./dom.js";

const INLINE = new RegExp(
  [
    /\\(?<escaped>[\\`*_[\]|#])/,
    /`(?<code>[^`]+)`/,
    /!?\[(?<label>[^[\]]*)\]\((?<target>[^()\s]+)\)/,
    /(?<address>https?:\/\/[!#-&*-;=?-Z_a-z~]*[\w/])/,
    /\*\*(?<strong>\S.{0,500}?)\*\*(?!\d)/,
    /(?<![\w*)])\*(?<em>[^\s*\d][^*]{0,200})\*(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);
const ITEM = /^(\s*)(?:[-*+]|(\d+)[.)])\s+(.*)/;
const RULER = /^[\s|:]*-[-\s|:]*$/;
const NUMBER = /^[-+¥$€£]?\d[\d,.]*%?$/;
const DEEPEST = 8;

export const markdown = (text) => blocks(text.split("\n"), 0);

export function table(columns, rows) {
  const isNumeric = columns.map((_, at) => rows.every((row) => row[at] == null || NUMBER.test(textOf(row[at]))));
  const line = (tag, cells) => h("tr", cells.map((cell, at) => h(isNumeric[at] ? `${tag}.number` : tag, cell)));
  const body = h("tbody", rows.map((row) => line("td", row)));
  return h(".table", { tabindex: 0 }, h("table", h("thead", line("th", columns)), body));
}

const textOf = (cell) => [cell].flat().map((part) => part.textContent ?? part).join("");

function blocks(lines, depth) {
  const nodes = [];
  const takeWhile = (test) => {
    const end = lines.findIndex((line) => !test(line));
    return lines.splice(0, end < 0 ? lines.length : end);
  };
  while (lines.length) {
    const line = lines[0];
    let found;
    if (!line.trim()) {
      lines.shift();
    } else if ((found = /^\s*(`{3,})[^`]*$/.exec(line))) {
      lines.shift();
      nodes.push(h("pre", takeWhile((each) => !each.trim().startsWith(found[1])).join("\n")));
      lines.shift();
    } else if ((found = /^(#{1,6})\s+(.*)/.exec(line))) {
      nodes.push(h(found[1].length < 3 ? "h3" : "h4", inline(found[2])));
      lines.shift();
    } else if (/^\s*(-{3,}|\*{3,})\s*$/.test(line)) {
      nodes.push(h("hr"));
      lines.shift();
    } else if (line.includes("|") && lines[1]?.includes("|") && RULER.test(lines[1])) {
      const [head, , ...rows] = takeWhile((each) => each.includes("|")).map(cellsOf);
      nodes.push(table(head, rows));
    } else if (line.startsWith(">") && depth < DEEPEST) {
      const quoted = takeWhile((each) => each.startsWith(">")).map((each) => each.replace(/^> ?/, ""));
      nodes.push(h("blockquote", blocks(quoted, depth + 1)));
    } else if ((found = ITEM.exec(line)) && depth < DEEPEST) {
      const [, indent, start] = found;
      const list = h(start ? "ol" : "ul", { start });
      while ((found = ITEM.exec(lines[0] ?? "")) && found[1] === indent && !found[2] === !start) {
        lines.shift();
        const inner = takeWhile((each) => each.startsWith(`${indent} `) || !each.trim());
        list.append(h("li", blocks([found[3], ...inner], depth + 1)));
      }
      nodes.push(list);
    } else {
      const more = (each) => each.trim() && !ITEM.test(each) && !/^\s*(```|#|>|\|)/.test(each);
      nodes.push(h("p", inline([lines.shift(), ...takeWhile(more)].join("\n").trim())));
    }
  }
  return nodes;
}

const cellsOf = (line) => line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).map((cell) => inline(cell.trim()));

function inline(text) {
  const nodes = [];
  let position = 0;
  for (const found of text.matchAll(INLINE)) {
    const { escaped, code, label, target, address, strong, em } = found.groups;
    nodes.push(text.slice(position, found.index));
    position = found.index + found[0].length;
    if (code) nodes.push(h("code", code));
    else if (strong || em) nodes.push(h(strong ? "strong" : "em", inline(strong ?? em)));
    else nodes.push(escaped ?? link(label || address || target, target ?? address));
  }
  return [...nodes, text.slice(position)];
}

function link(label, href) {
  return /^https?:\/\//i.test(href) ? h("a", { href, title: href, target: "_blank", rel: "noreferrer" }, label) : label;
}
