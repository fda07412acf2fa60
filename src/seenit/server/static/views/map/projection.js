// Web Mercator. The world is a unit square, with x running east and y south. A position is [latitude, longitude].

const RADIANS = Math.PI / 180;
const EQUATOR_M = 40075017;

export function project([latitude, longitude]) {
  const north = Math.max(-85, Math.min(85, latitude)) * RADIANS;
  return [longitude / 360 + 0.5, 0.5 - Math.asinh(Math.tan(north)) / (2 * Math.PI)];
}

export const unproject = ([x, y]) => [
  Math.atan(Math.sinh(2 * Math.PI * (0.5 - y))) / RADIANS,
  360 * wrapped(x - 0.5),
];

/** The shorter way round for a difference in x. */
export const wrapped = (dx) => dx - Math.round(dx);

export const metresAUnit = (y) => EQUATOR_M * Math.cos(unproject([0, y])[0] * RADIANS);

/** The middle and the extent of some points, which may lie on both sides of the 180th meridian. */
export function extentOf(points) {
  const xs = points.map(([x]) => x).sort((a, b) => a - b);
  const gaps = xs.map((x, index) => (index ? x - xs[index - 1] : x + 1 - xs.at(-1)));
  const widest = gaps.indexOf(Math.max(...gaps));
  const ys = points.map(([, y]) => y);
  const [width, top, bottom] = [1 - gaps[widest], Math.min(...ys), Math.max(...ys)];
  return { middle: [xs[widest] + width / 2, (top + bottom) / 2], size: [width, bottom - top] };
}

/** The largest of 1, 2, 5, 10, 20... that is no more than `value`. */
export function roundDown(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [5, 2, 1].find((factor) => factor * power <= value * 1.000001);
}
