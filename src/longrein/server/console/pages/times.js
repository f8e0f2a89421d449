// A routine's times: a cron line in words, and the part of a form that makes one.
import { post } from "../api.js";
import { field } from "../dialogs.js";
import { h, select } from "../dom.js";
import { language, t } from "../words.js";

const KINDS = ["daily", "weekdays", "weekly", "monthly", "hours", "once", "cron"];
const DAYS = { daily: () => "* * *", weekdays: () => "* * 1-5", weekly: ({ weekday }) => `* * ${weekday}`, monthly: ({ day }) => `${day} * *` };

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const weekdayName = (number) => new Date(2023, 0, 1 + Number(number)).toLocaleDateString(language, { weekday: "long" });

// Of a time as the service gives it, which is in the routine's own zone.
export const moment = (time) =>
  new Date(time.slice(0, 16)).toLocaleString(language, { weekday: "short", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

// The line as a form's values. One that the form cannot make is of the kind "cron".
function valuesOf(cron) {
  const values = { kind: "cron", time: "09:00", weekday: "1", day: "1", hours: "1", at: "", cron };
  const [, minute, hour, day, weekday] = /^(\d\d?) (\d\d?) (\*|L|[1-9]\d?) \* (\*|1-5|[0-6])$/.exec(cron) ?? [];
  const [hours, at] = [/^@every (\d+)h$/.exec(cron)?.[1], /^@at (\S{10} \S{5})$/.exec(cron)?.[1]];
  if (hours || at) return { ...values, ...(hours ? { kind: "hours", hours } : { kind: "once", at: at.replace(" ", "T") }) };
  if (!hour || (day !== "*" && weekday !== "*")) return values;
  const days = day !== "*" ? { kind: "monthly", day } : { "*": { kind: "daily" }, "1-5": { kind: "weekdays" } }[weekday] ?? { kind: "weekly", weekday };
  return { ...values, ...days, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
}

function cronOf(values) {
  const [hour, minute] = values.time.split(":").map(Number);
  const others = { hours: `@every ${values.hours}h`, once: `@at ${values.at.replace("T", " ")}`, cron: values.cron };
  return others[values.kind] ?? `${minute} ${hour} ${DAYS[values.kind](values)}`;
}

const dayName = (day) => (day === "L" ? t("last-day") : t("day-number", day));

export function inWords(cron) {
  const { kind, time, weekday, day, hours, at } = valuesOf(cron);
  const values = { weekly: [weekdayName(weekday), time], monthly: [dayName(day), time], hours: [hours], once: [at && moment(at)], cron: [cron] };
  return t(`times.${kind}`, ...(values[kind] ?? [time]));
}

export class TimeFields {
  #coming = h("p.note", { role: "status" });

  constructor(cron, zone) {
    const values = valuesOf(cron);
    const days = [...Array.from({ length: 31 }, (_, at) => String(at + 1)), "L"];
    const input = (name, attributes) => h("input", { value: values[name], required: true, ...attributes });
    this.controls = {
      kind: select(KINDS.map((each) => [each, t(`repeat.${each}`)]), values.kind),
      weekday: select(["1", "2", "3", "4", "5", "6", "0"].map((each) => [each, weekdayName(each)]), values.weekday),
      day: select(days.map((each) => [each, dayName(each)]), values.day),
      time: input("time", { type: "time" }),
      hours: input("hours", { type: "number", min: 1, max: 9999 }),
      at: input("at", { type: "datetime-local" }),
      cron: input("cron", { maxlength: 200 }),
      zone: select([...new Set([zone, ...Intl.supportedValuesOf("timeZone")])].map((each) => [each, each]), zone),
    };
    const fields = Object.entries(this.controls).map(([name, control]) => field(t(`time-field.${name}`), control));
    this.node = h("", { onchange: () => this.#show() }, h(".side-by-side", fields), this.#coming);
    this.#show();
  }

  get value() {
    const values = Object.fromEntries(Object.entries(this.controls).map(([name, { value }]) => [name, value]));
    return { cron: cronOf(values), zone: values.zone };
  }

  async #show() {
    const needed = { weekly: ["weekday", "time"], monthly: ["day", "time"], hours: ["hours"], once: ["at"], cron: ["cron"] }[this.controls.kind.value] ?? ["time"];
    for (const [name, control] of Object.entries(this.controls)) {
      control.disabled = control.parentElement.hidden = !["kind", "zone", ...needed].includes(name);
    }
    const asked = this.value;
    const coming = (times) => (times.length ? t("next-times", times.map(moment).join(" · ")) : t("time-has-passed"));
    const text = needed.every((name) => this.controls[name].value) ? await post("times", asked).then(coming, ({ message }) => message) : "";
    if (JSON.stringify(asked) === JSON.stringify(this.value)) this.#coming.textContent = text;
  }
}
