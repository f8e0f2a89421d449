// What a step is doing, or did, in the user's words. The tool and its arguments are one click away.
import { counted, has, listed, t } from "../words.js";

const LONGEST = 80;

const hostOf = (url) => URL.parse(url)?.hostname ?? url;

// What a tool's phrase names, where that is not its first argument as it stands.
const SUBJECTS = {
  files_move: ({ moves }) => [listed(Object.keys(moves))],
  docs_compare: ({ old, new: later }) => [old, later],
  docs_fill: ({ template, table }) => [template, table],
  sql_export: ({ path }) => [path],
  web_fetch: ({ url }) => [hostOf(url)],
};

export function doing({ name, arguments: given = {} }) {
  return has(`doing.${name}`) ? t(`doing.${name}`, ...subjectsOf(name, given)) : t("using-tool", name.replace(/_+/g, " "));
}

export function did({ name, arguments: given = {} }, { sources }) {
  const [paths, pages] = [new Set(sources.map(({ path }) => path)), new Set(sources.map(({ page }) => page).filter(Boolean))];
  if (name === "files_read" && pages.size) return t("read-part-of", counted(/^slide/.test(sources.at(-1).where) ? "slide" : "page", pages.size), ...paths);
  if (name === "sql_query" && paths.size) return t("worked-out-from", listed([...paths]));
  return has(`did.${name}`) ? t(`did.${name}`, ...subjectsOf(name, given)) : t("used-tool", name.replace(/_+/g, " "));
}

// A model may have given any arguments at all.
function subjectsOf(name, given) {
  const first = given.path ?? given.paths ?? given.query ?? given.expression ?? given.city ?? given.name ?? "";
  try {
    const subjects = SUBJECTS[name]?.(given) ?? [Array.isArray(first) ? listed(first) : first];
    return subjects.map((each = "…") => String(each || "…")).map((text) => (text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text));
  } catch {
    return ["…", "…"];
  }
}
