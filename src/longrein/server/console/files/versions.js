// Says which of the files that a turn cited or handed over have changed since, or have gone.
import { post } from "../api.js";
import { h } from "../dom.js";
import { t } from "../words.js";

const AT_ONCE = 5000;
const SLACK_SECONDS = 0.002; // the log rounds its times

// The attributes of a node that stands for a file as it was at that time.
export const asOf = (path, at) => (at && !path.includes("://") ? { "data-path": path, "data-at": at } : {});

export async function markChanged(root) {
  const nodes = [...root.querySelectorAll("[data-path]")].slice(-AT_ONCE);
  const paths = [...new Set(nodes.map(({ dataset }) => dataset.path))];
  const times = paths.length ? await post("versions", { paths }) : [];
  const byPath = new Map(paths.map((path, index) => [path, times[index]]));
  for (const node of nodes) {
    const state = stateOf(byPath.get(node.dataset.path), node.dataset.at);
    node.querySelector(".changed")?.remove();
    if (state) node.append(h("small.changed", t(state === "gone" ? "file-gone-mark" : "file-changed-mark")));
  }
}

// Gives "gone", "changed", or nothing.
export const stateSince = async (path, at) => stateOf((await post("versions", { paths: [path] }))[0], at);

const stateOf = (changedAt, at) => (changedAt === null ? "gone" : changedAt > Number(at) + SLACK_SECONDS ? "changed" : "");
