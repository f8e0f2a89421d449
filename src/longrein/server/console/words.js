// Longrein's words. They are written in English, and the Chinese comes from the catalogue that the terminal uses too.
export const language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

const CATALOGUE = new Map(language === "zh" ? Object.entries(await (await fetch("console/zh.json")).json()) : []);
const LONGEST = 3000;
const VALUE = "((?:(?![.?] ).)*?)"; // within one sentence
const STATUSES = {
  ok: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
  waiting: "Waiting for you",
  queued: "Queued",
  running: "Running",
  max_steps: "Stopped at the step limit",
  budget: "Stopped at the budget",
  timeout: "Out of time",
  loop: "Stopped for repeating itself",
};

// Those that start with words come first, and then the longest, since they say most about a text.
const TEMPLATES = [...CATALOGUE.keys()]
  .filter((english) => english.includes("{}"))
  .sort((one, other) => one.startsWith("{}") - other.startsWith("{}") || other.length - one.length);

export const t = (english, ...values) => filled(CATALOGUE.get(english) ?? english, values);

export const statusText = (status) => t(STATUSES[status] ?? status);

// For a message that the service has already filled in. What the catalogue lacks stays in English.
export function spoken(text) {
  if (!CATALOGUE.size || text.length > LONGEST) return text;
  const [sentences, said] = [text.split(/(?<=[.?]) (?=\S)/), []];
  while (sentences.length) {
    // An entry may be of several sentences, and the longest that fits is taken.
    const count = [4, 3, 2].find((each) => each <= sentences.length && lookedUp(sentences.slice(0, each).join(" "))) ?? 1;
    const english = sentences.splice(0, count).join(" ");
    said.push(lookedUp(english) ?? english);
  }
  return said.join(" ").replaceAll("。 ", "。");
}

function lookedUp(text) {
  if (CATALOGUE.has(text)) return CATALOGUE.get(text);
  const lead = /^[A-Za-z ]+: /.exec(text)?.[0];
  if (CATALOGUE.has(`${lead}{}`)) return t(`${lead}{}`, spoken(text.slice(lead.length)));
  for (const english of TEMPLATES) {
    const parts = english.split("{}");
    const isALabel = text.endsWith(".") && !english.endsWith("."); // "Change {}" is no sentence
    if (isALabel || !parts.every((part) => text.includes(part))) continue;
    const found = new RegExp(`^${parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(VALUE)}$`).exec(text);
    if (found) return t(english, ...found.slice(1).map((value) => (value.includes(" ") ? spoken(value) : value)));
  }
  const [, name, said] = /^(.*?): (.+\.)$/.exec(text) ?? []; // a note on a file or a column
  const note = said && !/[.?] /.test(text) && lookedUp(said);
  return note ? `${name}：${note}` : undefined;
}

function filled(template, values) {
  let next = 0;
  return template.replace(/\{(\d?)\}/g, (_, place) => values[place || next++]);
}
