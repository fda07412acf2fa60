// Long work on the server, which answers with one JSON object a line and starts with its progress.

import { ApiError, request } from "./api.js";
import { button } from "./controls.js";
import { h } from "./dom.js";

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

/** A card with a bar and a button to stop. Its `follow` resolves to the lines that were no progress. */
export function progressCard(title, onStop) {
  const bar = h("progress", { "aria-label": title });
  const text = h("span", { class: "muted" }, "Starting");
  const heading = h("div", { class: "row" }, h("h2", null, title), text, button("Stop", onStop, { kind: "end" }));

  /** A whole answer ends with a line that has the field `last`. */
  async function follow(method, path, last, options) {
    const records = [];
    for await (const line of linesOf(await request(method, path, options))) {
      if (line.error) throw new ApiError(line.error, 500);
      if (last in line) return [...records, line];
      if ("done" in line) {
        Object.assign(bar, { max: line.total || 1, value: line.done });
        text.textContent = `${line.done.toLocaleString("en")} of ${line.total.toLocaleString("en")}`;
      } else records.push(line);
    }
    throw new ApiError("The server stopped before it had finished.", 0);
  }
  return Object.assign(h("div", { class: "card stack" }, heading, bar), { follow });
}
