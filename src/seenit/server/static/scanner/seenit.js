// The scanner: `open` in a page, a worker or Node, and in a page also the element <seenit-scanner>.

import { SeenitScanner } from "./element.js";

export { SeenitError } from "./errors.js";
export { open } from "./opening.js";
export { keyOf } from "./things.js";
export { SeenitScanner };

if (globalThis.customElements && !customElements.get("seenit-scanner"))
  customElements.define("seenit-scanner", SeenitScanner);
