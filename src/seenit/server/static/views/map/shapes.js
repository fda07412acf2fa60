// What the map shows: regions, photos, where the visitor stands, and where a photo was taken.

import { svg } from "../../lib/dom.js";
import { colourOf, count } from "../../lib/format.js";

const MOST_NAMES = 60;
const tint = (region) => ({ "--colour": region == null ? "var(--muted)" : colourOf(region) });

export function regionShape(chart, region, chosen) {
  const corners = region.outline.map((position) => chart.pixelOf(position));
  const about = `Region ${region.id}: ${count(region.landmarks, "landmark")}, ${count(region.photos, "photo")}`;
  const showing = (axis, side) =>
    corners.some((at) => at[axis] > -30) && corners.some((at) => at[axis] < side + 30);
  return (
    [chart.element.clientWidth, chart.element.clientHeight].every((side, axis) => showing(axis, side)) &&
    svg(
      "path",
      { class: chosen ? "region chosen" : "region", style: tint(region.id), d: `M${corners.join("L")}Z` },
      svg("title", null, about),
    )
  );
}

/** A dot for each spot, and the names of as many as have room. */
export function spotShapes(chart, spots) {
  const named = [];
  const dots = spots.map((spot) => {
    const [cx, cy] = chart.pixelOf(spot.position);
    const r = Math.min(4 + Math.log2(spot.items), 9);
    const clear = (other) =>
      Math.abs(other.y - cy - 4) > 15 ||
      Math.abs(other.x - cx - r - 4) > 7 * Math.max(other.text.length, spot.name.length);
    if (spots.length <= MOST_NAMES && named.every(clear))
      named.push({ x: cx + r + 4, y: cy + 4, text: spot.name.slice(0, 28) });
    const about = spot.items > 1 ? `${spot.name} and ${spot.items - 1} more` : spot.name;
    const dot = svg(
      "circle",
      { class: "spot", cx, cy, r, style: tint(spot.region) },
      svg("title", null, about),
    );
    return Object.assign(dot, { spot });
  });
  return [dots, named.map(({ x, y, text }) => svg("text", { class: "name", x, y }, text))];
}

export function standingShape(chart, position) {
  const [cx, cy] = chart.pixelOf(position);
  return svg("circle", { class: "standing", cx, cy, r: 7 }, svg("title", null, "Your position"));
}

export function resultShapes(chart, result) {
  const rings = result.hits
    .filter((hit) => hit.position)
    .map((hit) => chart.pixelOf(hit.position))
    .map(([cx, cy]) => svg("circle", { class: "found", cx, cy, r: 12 }));
  const pin =
    result.position && `M${chart.pixelOf(result.position)}c-4-10-11-15-11-23a11 11 0 0 1 22 0c0 8-7 13-11 23`;
  return [
    rings,
    pin && svg("path", { class: "pin", d: pin }, svg("title", null, "The photo was taken about here")),
  ];
}
