// What runs off the main thread. The element starts two of these: one follows, and one holds the collection.

import { openSource } from "./opening.js";
import { Following, Looking } from "./watch.js";

const held = {
  following: new Following(),
  worker: {
    async open(address, options, onProgress) {
      held.source = await openSource(address, { ...options, onProgress });
      return held.source.about;
    },
    startLooking() {
      held.looking = new Looking(held.source, false);
    },
  },
};

onmessage = async ({ data: { id, target, method, values, callbackAt } }) => {
  if (callbackAt >= 0) values[callbackAt] = (value) => postMessage({ id, isCallback: true, value });
  try {
    const value = await held[target][method](...values);
    postMessage({ id, value }, value?.transfer ?? []);
  } catch ({ message, status }) {
    postMessage({ id, error: { message, status } });
  }
};
