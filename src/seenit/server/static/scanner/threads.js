// Calling into worker.js.

import { SeenitError } from "./errors.js";

function startWorker() {
  if (new URL(import.meta.url).origin === location.origin)
    return new Worker(new URL("./worker.js", import.meta.url), { type: "module" }); // as bundlers look for it
  // A worker must start from the page's own origin, but may import from another.
  const script = `import ${JSON.stringify(new URL("./worker.js", import.meta.url))};`;
  return new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })), { type: "module" });
}

export class Thread {
  #worker = startWorker();
  #waiting = new Map(); // by id
  #callbacks = new Map();
  #calls = 0;
  #failure = null;

  constructor() {
    this.#worker.onmessage = ({ data: { id, isCallback, value, error } }) => {
      if (isCallback) return this.#callbacks.get(id)?.(value);
      const call = this.#waiting.get(id);
      this.#waiting.delete(id);
      if (error) call?.reject(new SeenitError(error.message, error.status));
      else call?.resolve(value);
    };
    this.#worker.onerror = () => this.close("The scanner could not start: this page must allow its workers.");
  }

  /** A stand-in for one of the worker's objects. A call may pass one function, and what it lists to `transfer`. */
  object(target, ...methods) {
    return Object.fromEntries(
      methods.map((method) => [method, (...values) => this.#call(target, method, values)]),
    );
  }

  #call(target, method, values) {
    const [id, callbackAt] = [this.#calls++, values.findIndex((value) => typeof value === "function")];
    if (callbackAt >= 0) this.#callbacks.set(id, values.splice(callbackAt, 1, null)[0]);
    const transfer = values[0]?.transfer ?? [];
    const answer = new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#worker.postMessage({ id, target, method, values, callbackAt }, transfer);
      this.#waiting.set(id, { resolve, reject });
    });
    answer.catch(() => {}); // some calls are not waited for
    return answer;
  }

  close(reason = "The scanner has been closed.") {
    this.#worker.terminate();
    this.#failure ??= new SeenitError(reason);
    for (const { reject } of this.#waiting.values()) reject(this.#failure);
    this.#waiting.clear();
    this.#callbacks.clear();
  }
}
