// Answers in the shape of `seenit search --json`, and checks of what callers give.

import { SeenitError } from "./errors.js";

export const DEFAULT_FOV = 65;

/** A view's record, as docs/wire-format.md lists it, and what the engine `seen` of it, as a hit. */
export function hitOf(record, { view, outline, outline_in_item, pose, score, ...seen }) {
  const [
    id,
    label,
    source,
    metadata,
    position,
    start_s,
    end_s,
    best_s,
    uid,
    picture,
    page,
    region,
    size,
    whole,
  ] = Array.from({ length: 14 }, (_, at) => record[at] ?? null);
  return {
    ...{ id, uid, label, source, metadata, position, picture, page, start_s, end_s, best_s },
    ...{
      verified: true,
      mirrored: false,
      points: [],
      differences: [],
      query_start_s: null,
      query_end_s: null,
    },
    ...{ view: region ? whole : view, item_size: size, region, region_view: region && view },
    ...seen,
    score: Math.round(100 * score) / 100,
    outline: rowsOf(outline, 2),
    outline_in_item: rowsOf(outline_in_item, 2),
    pose: pose && best_s === null ? rowsOf(pose, 4) : null,
  };
}

/** The engine gives a matrix as one typed array. */
function rowsOf(values, width) {
  if (Array.isArray(values)) return values;
  return Array.from({ length: values.length / width }, (_, row) => [
    ...values.subarray(row * width, (row + 1) * width),
  ]);
}

/** The fields of a result that found nothing. */
export const noResult = () => ({
  ...{ verdict: "none", confidence: 0, hits: [], related: [], differences: [], complete: true },
  ...{ query: null, query_size: null, sent_bytes: 0, ms: 0, position: null, position_spread_m: null },
});

const MOST_PIXELS = 64e6; // the engine's memory holds a copy

/** The arguments by which the engine takes a picture. */
export function pixelsOf(image) {
  const { width, height, data } = image ?? {};
  const isSized = [width, height].every((side) => Number.isInteger(side) && side > 0);
  if (!isSized || data?.BYTES_PER_ELEMENT !== 1 || data.length !== 4 * width * height)
    throw new SeenitError(
      "A picture is {width, height, data}, with 4 bytes of RGBA a pixel, as in ImageData.",
    );
  if (width * height > MOST_PIXELS)
    throw new SeenitError("A picture may have 64 megapixels: reduce it first.");
  return [data, width, height];
}

export function within(name, value, least, most) {
  if (typeof value === "number" && value >= least && value <= most) return value;
  throw new SeenitError(`\`${name}\` is a number from ${least} to ${most}, not ${value}.`);
}

/** A misspelt or unsupported option must not be ignored. */
export function refuseOthers(others) {
  const [name] = Object.keys(others).filter((key) => others[key] !== undefined);
  if (name) throw new SeenitError(`There is no option \`${name}\` here.`);
}

/** The options of a search, checked. */
export function searchOptions({ top = 10, pose = false, fov = DEFAULT_FOV, budget = 4096, ...others } = {}) {
  refuseOthers(others);
  return {
    top: Math.floor(within("top", top, 1, 1000)),
    budget: Math.floor(within("budget", budget, 64, 16384)),
    fov: pose ? within("fov", fov, 1, 170) : 0,
  };
}
