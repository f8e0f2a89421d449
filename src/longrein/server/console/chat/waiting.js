// What a run is waiting for, for how long it has been at work, and what its model is thinking.
import { h } from "../dom.js";
import { t } from "../words.js";
import { doing } from "./phrases.js";
import { thought } from "./steps.js";

const WAITS = { queued: "waiting-for-turn", loading: "loading-model" };

export class Waiting {
  #doing = t("status.queued");
  #since = Date.now();
  #calls = new Map();
  #timer;
  node = h("span.busy");
  thought = Object.assign(thought(""), { hidden: true });

  take(event) {
    if (["run_started", "run_resumed"].includes(event.type)) this.#since = Math.min(Date.now(), event.at * 1000);
    if (event.type === "delta" && event.kind === "reasoning") this.thought.lastChild.append(event.text);
    else if (!["wait", "delta"].includes(event.type)) this.thought.lastChild.replaceChildren(); // the steps have it now
    this.thought.hidden = !this.thought.lastChild.hasChildNodes();
    this.#doing = this.#after(event) ?? this.#doing;
    if (this.node.isConnected) this.show();
  }

  #after(event) {
    switch (event.type) {
      case "model_requested":
        return t(event.purpose === "summary" ? "summarising" : "waiting-for-model");
      case "wait": {
        const [what, share] = event.text.split(" ");
        return WAITS[what] ? t(WAITS[what]) : share === "100%" ? t("thinking") : t("reading-prompt", share);
      }
      case "delta":
        return t(event.kind === "reasoning" ? "thinking" : "writing");
      case "model_replied":
        for (const call of event.calls) this.#calls.set(call.id, call);
        return;
      case "tool_started":
        return doing(this.#calls.get(event.call_id));
      case "child_started":
        return event.is_piece ? undefined : t("waiting-for-subagent");
    }
  }

  show() {
    const all = Math.floor((Date.now() - this.#since) / 1000);
    this.node.textContent = `${this.#doing} · ${Math.floor(all / 60)}:${String(all % 60).padStart(2, "0")}`;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.node.isConnected && this.show(), 500);
  }
}
