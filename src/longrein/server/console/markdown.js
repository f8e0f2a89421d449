// A model's Markdown as nodes, built from the service's tokens and never from HTML. An image becomes a link, and a link
// must be to the web.
import { post } from "./api.js";
import { copyButton, h, markNumbers, morph } from "./dom.js";
import { highlight, typeset } from "./notation.js";
import { t } from "./words.js";

const HEADINGS = { h1: "h3", h2: "h3", h3: "h4", h4: "h4", h5: "h4", h6: "h4" };
const TASK = /^\[([ xX])\] /;
const DEEPEST = 50;
const BATCH_CHARS = 100_000;

const latest = new WeakMap(); // for each node, the text that it was last given
let batch = null;

// Fills the node, and gives whether it did: a text that the node is given meanwhile wins.
export async function showMarkdown(node, text) {
  const wish = { text };
  latest.set(node, wish);
  const nodes = text ? await tokensOf(text).then(nodesOf).catch(() => [h("p.unparsed", text)]) : [];
  if (latest.get(node) !== wish) return false;
  morph(node, nodes);
  return true;
}

export function prose(text) {
  const node = h(".prose");
  showMarkdown(node, text);
  return node;
}

// The texts of a session that is being opened go to the service together.
async function tokensOf(text) {
  if (!batch || batch.length + text.length > BATCH_CHARS) {
    const texts = [];
    const parsed = Promise.resolve().then(() => {
      if (batch?.texts === texts) batch = null;
      return post("markdown", { texts });
    });
    batch = { texts, parsed, length: 0 };
  }
  batch.length += text.length;
  const [{ parsed }, index] = [batch, batch.texts.push(text) - 1];
  return (await parsed)[index];
}

async function nodesOf(tokens) {
  const root = h("");
  build(tokens, root);
  for (const table of root.querySelectorAll("table")) {
    const box = h(".table", { tabindex: 0 });
    table.replaceWith(box);
    box.append(markNumbers(table));
  }
  for (const item of root.querySelectorAll("li")) showTask(item);
  await Promise.allSettled([typeset(root.querySelectorAll(".formula")), highlight(root.querySelectorAll("pre[data-language]"))]);
  return [...root.childNodes];
}

function build(tokens, root) {
  const open = [root];
  for (const token of tokens) {
    if (token.hidden) continue;
    const parent = open.at(-1);
    if (token.nesting > 0) open.push(open.length > DEEPEST ? parent : parent.appendChild(container(token)));
    else if (token.nesting < 0) open.pop();
    else if (token.type === "inline") build(token.children, parent);
    else parent.append(...[leaf(token)].flat());
  }
}

function container(token) {
  if (token.tag === "a") return link(token.attrs.href, token.attrs.title);
  return h(HEADINGS[token.tag] ?? token.tag, { start: token.attrs.start });
}

function leaf(token) {
  switch (token.type) {
    case "fence":
    case "code_block":
      return h(".code", copyButton(t("copy-code"), (control) => control.nextSibling.textContent), codeIn(token));
    case "code_inline":
      return h("code", token.content);
    case "softbreak":
    case "hardbreak":
      return h("br");
    case "hr":
      return h("hr");
    case "image":
      return Object.assign(link(token.attrs.src), { textContent: token.content || token.attrs.src });
    default:
      if (token.markup === "formula") return h("span.formula", token.content);
      return token.content.split(/<br ?\/?>/i).flatMap((part, at) => (at ? [h("br"), part] : part)).filter(Boolean);
  }
}

const codeIn = ({ content, info }) => h("pre", { tabindex: 0, "data-language": info.split(" ")[0] || null }, content.replace(/\n$/, ""));

function link(href, title) {
  if (!/^https?:\/\//i.test(href)) return h("span", { title: href });
  return h("a", { href, title: title ? `${title}\n${href}` : href, target: "_blank", rel: "noreferrer" });
}

function showTask(item) {
  const text = item.firstChild?.nodeName === "P" ? item.firstChild.firstChild : item.firstChild;
  const found = text?.nodeType === Node.TEXT_NODE && TASK.exec(text.data);
  if (!found) return;
  text.deleteData(0, 3);
  text.before(h("input", { type: "checkbox", disabled: true, checked: found[1] !== " ", "aria-label": item.textContent }));
  item.className = "task";
}
