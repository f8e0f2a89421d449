// The cards on which a run waits for a person: an approval, and a question.
import { post } from "../api.js";
import { button, h } from "../dom.js";
import { language, spoken, t } from "../words.js";

const INVISIBLE = /(?![\n\t \u3000])[\p{C}\p{Z}]/gu;

// A grant is stored in words that may hold a path of the service's machine, and of which only some have a translation.
function grantInWords(grant) {
  if (grant.startsWith("changes to ")) return t("grant-file");
  return language === "zh" && spoken(grant) === grant ? t("grant-same-again") : spoken(grant);
}

class Ask {
  node;
  asker = h("p.aside");

  constructor(id, onSent) {
    this.id = id;
    this.onSent = onSent;
  }

  showAsker(task) {
    this.asker.textContent = t("asked-by-subagent", task);
  }

  posting(path, body) {
    return async (event) => {
      event.preventDefault();
      this.actions.disabled = true;
      try {
        await post(path, body());
      } finally {
        await this.onSent();
        this.actions.disabled = false;
      }
    };
  }

  decided({ decision, reason, answer }) {
    this.close(answer || t(decision === "deny" ? "denied" : "approved") + (reason && `: ${reason}`));
  }

  close(verdict) {
    this.node.classList.add("closed");
    const shown = h("p.aside", verdict);
    this.actions.replaceWith(shown);
    this.actions = shown;
    this.isClosed = true;
  }
}

export class ApprovalCard extends Ask {
  constructor({ id, kind, title, preview, grant }, onSent) {
    super(id, onSent);
    const reason = h("input", { "aria-label": t("why-not"), placeholder: t("why-not"), maxlength: 2000 });
    const decide = (body) => this.posting(`approvals/${id}`, body);
    const forSession = button("", t("approve-for-session"), decide(() => ({ decision: "approve", for_session: true })));
    forSession.title = grantInWords(grant);
    this.actions = h(
      "fieldset.actions",
      button(".primary", t("approve"), decide(() => ({ decision: "approve" }))),
      grant && forSession,
      reason,
      button(".danger", t("deny"), decide(() => ({ decision: "deny", reason: reason.value }))),
    );
    const isDiff = kind === "diff";
    const lines = preview.replace(INVISIBLE, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`).split("\n");
    const look = (line) => (isDiff && { "+": ".added", "-": ".removed", "@": ".hunk" }[line[0]]) || "";
    const worded = (line) => (isDiff && /^@@ [^-]/.test(line) ? spoken(line.slice(3, -3)) : line || " ");
    const body = lines.slice(isDiff && preview.startsWith("--- ") ? 2 : 0);
    const shown = h("pre.diff", { tabindex: 0 }, body.map((line) => h(look(line), worded(line))));
    this.node = h(".approval", h("h2", spoken(title)), this.asker, shown, this.actions);
  }
}

export class QuestionCard extends Ask {
  constructor({ id, preview }, onSent) {
    super(id, onSent);
    const input = h("input", { "aria-label": t("your-answer"), placeholder: t("your-answer"), maxlength: 10_000, required: true });
    const skip = button("", t("skip"), this.posting(`approvals/${id}`, () => ({ decision: "deny" })));
    this.actions = h("fieldset.actions", input, h("button.primary", t("answer")), skip);
    const onsubmit = this.posting(`questions/${id}`, () => ({ text: input.value }));
    this.node = h("form.approval", { onsubmit }, h("h2", preview), this.asker, this.actions);
  }
}
