// Messages by id: the console's own labels, and the catalogue that the service and the terminal use too.
export const language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");

/** @type {Record<string, [string, string]>[]} */
const [SHARED, LABELS] = await Promise.all(["words", "labels"].map(async (name) => (await fetch(`console/${name}.json`)).json()));
const MESSAGES = { ...SHARED, ...LABELS };
const CHINESE = new Map(language === "zh" ? Object.values(SHARED) : []);
const LONGEST = 3000;
const VALUE = "((?:(?![.?] ).)*?)"; // within one sentence

// Those that start with words come first, and then the longest, since they say most about a text.
const TEMPLATES = [...CHINESE.keys()]
  .filter((english) => english.includes("{}"))
  .sort((one, other) => Number(one.startsWith("{}")) - Number(other.startsWith("{}")) || other.length - one.length);

export const t = (id, ...values) => filled(MESSAGES[id][language === "zh" ? 1 : 0], values);

export const has = (id) => Object.hasOwn(MESSAGES, id);

export const counted = (noun, number) => t(`count.${noun}${number === 1 ? "" : "s"}`, number.toLocaleString(language));

// At most three of them.
export function listed(names) {
  const shown = names.slice(0, 3).join(language === "zh" ? "、" : ", ");
  return names.length > 3 ? t("these-and-more", shown, names.length - 3) : shown;
}

export const statusText = (status) => t(`status.${status}`);

const inChinese = (english, ...values) => filled(CHINESE.get(english), values);

// For a message that the service has already filled in. What the catalogue lacks stays in English.
export function spoken(text) {
  if (!CHINESE.size || text.length > LONGEST) return text;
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
  if (CHINESE.has(text)) return CHINESE.get(text);
  const lead = /^[A-Za-z ]+: /.exec(text)?.[0];
  if (CHINESE.has(`${lead}{}`)) return inChinese(`${lead}{}`, spoken(text.slice(lead.length)));
  for (const english of TEMPLATES) {
    const parts = english.split("{}");
    const isALabel = text.endsWith(".") && !english.endsWith("."); // "Change {}" is no sentence
    if (isALabel || !parts.every((part) => text.includes(part))) continue;
    const found = new RegExp(`^${parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(VALUE)}$`).exec(text);
    if (found) return inChinese(english, ...found.slice(1).map((value) => (value.includes(" ") ? spoken(value) : value)));
  }
  const [, name, said] = /^(.*?): (.+\.)$/.exec(text) ?? []; // a note on a file or a column
  const note = said && !/[.?] /.test(text) && (lookedUp(said) ?? lookedUp(said.slice(0, -1)));
  return note ? `${name}：${note.replace(/。$/, "")}。` : undefined;
}

function filled(template, values) {
  let next = 0;
  return template.replace(/\{(\d?)\}/g, (_, place) => values[place || next++]);
}
