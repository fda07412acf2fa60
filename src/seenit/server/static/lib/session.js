// What the page knows of the collection and of the visitor's rights.

import { api } from "./api.js";

/** Fires "change" after `refresh`, which a view calls once it has changed the collection. */
export const session = Object.assign(new EventTarget(), {
  name: "",
  canManage: false,
  info: null, // the answer of GET info

  /** Hand a key to the server, which keeps it in a cookie that scripts cannot read. */
  signIn: (key) => api("POST", "session", { json: { key } }),

  async refresh() {
    const [{ name, role }, info] = await Promise.all([api("GET", "session"), api("GET", "info")]);
    Object.assign(this, { name, info, canManage: role === "manage" });
    this.dispatchEvent(new Event("change"));
  },
});
