// Decides which camera frames are worth a search: those that are sharp and differ from the last one sent.

import { h } from "./dom.js";

const WIDTH = 192; // frames are judged at this size
const HEIGHT = 144;
const CELL = 8; // pixels a side; averaging them removes the sensor's noise
const CELL_CHANGE = 10; // grey levels by which a cell must move to count as changed
const CHANGED_SHARE = 0.03; // of all cells: enough for a small object coming in
const LEAST_SHARPNESS = 1.5; // below this lie a blank wall, a covered lens and a smear
const SHARE_OF_PEAK = 0.7;
const PEAK_HALF_LIFE_MS = 1000; // a view that stays soft is sent in the end

export class FrameGate {
  #pen = h("canvas", { width: WIDTH, height: HEIGHT }).getContext("2d", { willReadFrequently: true });
  #judged = null;
  #sent = null;
  #peak = { sharpness: 0, time: 0 };

  /** Judge the picture of a video or canvas: "same", "blurred" or "new". */
  judge(source, time = performance.now()) {
    this.#pen.imageSmoothingQuality = "medium";
    this.#pen.drawImage(source, 0, 0, WIDTH, HEIGHT);
    const { cells, sharpness } = measure(this.#pen.getImageData(0, 0, WIDTH, HEIGHT).data);
    const peak = this.#peak.sharpness * 0.5 ** ((time - this.#peak.time) / PEAK_HALF_LIFE_MS);
    this.#peak = { sharpness: Math.max(peak, sharpness), time };
    this.#judged = { cells, sharpness };
    // A view that has come into focus is worth a second look, though nothing has moved.
    const focused = this.#sent && SHARE_OF_PEAK * sharpness > this.#sent.sharpness;
    if (this.#sent && !focused && !differ(cells, this.#sent.cells)) return "same";
    return sharpness >= Math.max(LEAST_SHARPNESS, SHARE_OF_PEAK * peak) ? "new" : "blurred";
  }

  /** Note that the frame judged last has been searched. */
  accept() {
    this.#sent = this.#judged;
  }

  /** Make the next sharp frame count as new. */
  reset() {
    this.#sent = null;
  }
}

/** Return each cell's mean green, and the root mean square of the Laplacian. */
function measure(rgba) {
  const cells = new Float32Array((WIDTH * HEIGHT) / CELL ** 2);
  const row = 4 * WIDTH;
  let energy = 0;
  for (let y = 1; y < HEIGHT - 1; y++) {
    for (let x = 1; x < WIDTH - 1; x++) {
      const at = y * row + 4 * x + 1;
      cells[Math.floor(y / CELL) * (WIDTH / CELL) + Math.floor(x / CELL)] += rgba[at] / CELL ** 2;
      energy += (4 * rgba[at] - rgba[at - 4] - rgba[at + 4] - rgba[at - row] - rgba[at + row]) ** 2;
    }
  }
  return { cells, sharpness: Math.sqrt(energy / (WIDTH * HEIGHT)) };
}

/** Compare two frames' cells, after taking out a change of exposure. */
function differ(cells, others) {
  const changes = cells.map((value, index) => value - others[index]);
  const exposure = changes.reduce((sum, change) => sum + change) / changes.length;
  return (
    changes.filter((change) => Math.abs(change - exposure) > CELL_CHANGE).length >
    CHANGED_SHARE * changes.length
  );
}
