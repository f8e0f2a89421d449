// What a run is waiting for, for how long it has been at work, and what its model is thinking.
import { h } from "./dom.js";
import { t } from "./words.js";

const THOUGHT_CHARS = 400;
const WAITS = { queued: "waiting-for-turn", loading: "loading-model" };

export class Waiting {
  #doing = t("status.queued");
  #since = Date.now();
  #calls = new Map();
  #timer;
  node = h("span.busy");
  thought = h("p.note.thought");

  take(event) {
    if (["run_started", "run_resumed"].includes(event.type)) this.#since = Math.min(Date.now(), event.at * 1000);
    if (event.type === "delta" && event.kind === "reasoning") this.thought.textContent = (this.thought.textContent + event.text).slice(-THOUGHT_CHARS);
    else if (event.type !== "wait") this.thought.textContent = "";
    this.#doing = this.#after(event) ?? this.#doing;
    this.#show();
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
        for (const { id, name } of event.calls) this.#calls.set(id, name);
        return;
      case "tool_started":
        return t("running-tool", this.#calls.get(event.call_id));
      case "child_started":
        return event.is_piece ? undefined : t("waiting-for-subagent");
    }
  }

  #show() {
    const all = Math.floor((Date.now() - this.#since) / 1000);
    this.node.textContent = `${this.#doing} · ${Math.floor(all / 60)}:${String(all % 60).padStart(2, "0")}`;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.node.isConnected && this.#show(), 500);
  }
}
