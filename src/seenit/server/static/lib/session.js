// What the page knows of the collection and of the visitor's rights.

import { api, request } from "./api.js";
import { storeToken } from "./token.js";

/** Fires "change" after `refresh`, which a view calls once it has changed the collection. */
export const session = Object.assign(new EventTarget(), {
  name: "",
  keyed: false, // the server has keys
  rights: [], // any of "search", "positions", "footage" and "manage"
  canManage: false,
  scanLog: "off", // or what is kept of a search: "answers" or "photos"
  info: null, // the answer of GET info

  /** Exchange a key for a session. The key itself is kept nowhere. */
  async signIn(key) {
    storeToken((await api("POST", "session", { json: { key } })).token);
  },

  /** The token goes even if the server is out of reach, and the cookie is useless without it. */
  async signOut() {
    const ending = request("DELETE", "session").catch(() => {});
    storeToken(null);
    await ending;
  },

  async refresh() {
    const [own, info] = await Promise.all([api("GET", "session"), api("GET", "info")]);
    const { name, keyed, rights, scan_log: scanLog } = own;
    Object.assign(this, { name, keyed, rights, scanLog, info, canManage: rights.includes("manage") });
    this.dispatchEvent(new Event("change"));
  },
});
