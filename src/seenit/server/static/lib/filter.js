import { h } from "./dom.js";

const TYPING_PAUSE_MS = 200;

/**
 * An input whose `query` holds the `where` and `text` parameters of what was typed. Parts are separated by
 * commas, and those like "shelf=A" are conditions on metadata.
 */
export function filterInput(caption, onChange) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, TYPING_PAUSE_MS);
  };
  const input = h("input", {
    type: "search",
    class: "filter",
    placeholder: caption,
    "aria-label": caption,
    oninput,
  });
  return Object.defineProperty(input, "query", {
    get() {
      const parts = input.value.split(",");
      const where = parts
        .filter((part) => part.includes("="))
        .map((part) => part.trim().replace(/\s*=\s*/, "="));
      return {
        where,
        text:
          parts
            .filter((part) => !part.includes("="))
            .join(",")
            .trim() || null,
      };
    },
  });
}
