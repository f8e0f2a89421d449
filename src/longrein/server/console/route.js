// Which session is open. Only this module knows, and the address, the header, the draft and each request follow it.
const listeners = [];

export const route = {
  session: null,

  onOpen(listener) {
    listeners.push(listener);
  },

  // From the address, after a click on a link, Back or a reload.
  follow() {
    this.session = new URLSearchParams(location.hash.slice(1)).get("session");
    for (const listener of listeners) listener(this.session);
  },

  open(session) {
    history.pushState(null, "", addressOf(session));
    this.follow();
  },

  // The new chat that is shown has been given its session.
  adopt(session) {
    this.session = session;
    history.replaceState(null, "", addressOf(session));
  },
};

export const addressOf = (session) => (session ? `#session=${encodeURIComponent(session)}` : location.pathname);
