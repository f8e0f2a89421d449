// Formulas and highlighted code. Each library is loaded from the service when it is first needed.
import { h } from "./dom.js";

const LONGEST_CODE = 20_000;
const ALIASES = { sh: "bash", zsh: "bash", console: "bash", ps1: "powershell", "c++": "cpp", "c#": "csharp", excel: "xlsx" };

const vendored = async (name) => (await import(`./vendor/${name}.js`)).default;

// Each node holds LaTeX with its delimiters. One that cannot be parsed stays as it was written.
export async function typeset(nodes) {
  const temml = nodes.length && (await vendored("temml"));
  for (const node of nodes) {
    const [, opener, source] = /^(\$\$|\$|\\.)(.*?)(?:\$\$|\$|\\.)$/s.exec(node.textContent);
    const [drawn, displayMode] = [h(""), ["$$", "\\["].includes(opener)];
    try {
      temml.render(source, drawn, { displayMode, throwOnError: true, maxSize: [20, 300] });
      node.replaceChildren(...drawn.childNodes);
      if (displayMode) Object.assign(node, { className: "formula displayed", tabIndex: 0 });
    } catch {
      node.className = "formula unparsed";
    }
  }
}

export async function highlight(nodes) {
  const prism = nodes.length && (await vendored("prism"));
  for (const node of nodes) {
    const name = node.dataset.language.toLowerCase();
    const grammar = prism.languages[ALIASES[name] ?? name];
    if (grammar?.constructor === Object && node.textContent.length <= LONGEST_CODE) {
      node.replaceChildren(...[spansOf(prism.tokenize(node.textContent, grammar))].flat());
    }
  }
}

function spansOf(token) {
  if (Array.isArray(token)) return token.map(spansOf);
  return typeof token === "string" ? token : h("span", { "data-token": token.type }, spansOf(token.content));
}
