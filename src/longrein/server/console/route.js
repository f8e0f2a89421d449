// Which page is open. Only this module knows, and the address, the header, the draft and each request follow it.
const listeners = [];

export const route = {
  page: "session",
  value: "", // which session, folder, grid or part of the settings

  onOpen(listener) {
    listeners.push(listener);
  },

  // From the address, after a click on a link, Back or a reload.
  follow() {
    [this.page, this.value] = [...new URLSearchParams(location.hash.slice(1))][0] ?? ["session", ""];
    for (const listener of listeners) listener();
  },

  open(page, value = "") {
    history.pushState(null, "", addressOf(page, value));
    this.follow();
  },

  // The address is put right, and the page stays.
  adopt(value) {
    this.value = value;
    history.replaceState(null, "", addressOf(this.page, value));
  },
};

export function addressOf(page, value = "") {
  if (value) return `#${page}=${encodeURIComponent(value)}`;
  return page === "session" ? location.pathname : `#${page}`;
}
