// A photo or a camera to try when there is none at hand: a few of the collection's thumbnails, tossed on a table.

import { api, request } from "./api.js";
import { h } from "./dom.js";
import { jpegOf } from "./photo.js";

const SIZE = [1200, 800];
const SPOTS = [
  [245, 255],
  [955, 270],
  [600, 560],
];
const SIDE = 340;
const FRAME = [640, 480];
const ROUND_S = 18; // in which the camera passes over the whole table

const within = (spread) => (2 * Math.random() - 1) * spread;

function paintTable(pen) {
  pen.fillStyle = "#b98d5f";
  pen.fillRect(0, 0, ...SIZE);
  for (let grain = 0; grain < 500; grain++) {
    pen.fillStyle = grain % 2 ? "#5d3a1714" : "#ffe9c414";
    pen.fillRect(within(SIZE[0]), Math.random() * SIZE[1], SIZE[0], 1 + 7 * Math.random());
  }
}

function toss(pen, picture, [x, y]) {
  const [width, height] = [picture.width, picture.height].map(
    (side) => (side * SIDE) / Math.max(picture.width, picture.height),
  );
  pen.setTransform(1, within(0.07), within(0.07), 1, x + within(25), y + within(20));
  pen.rotate(within(0.4));
  Object.assign(pen, { fillStyle: "#fdfcf8", shadowColor: "#0008", shadowBlur: 22, shadowOffsetY: 8 });
  pen.fillRect(-width / 2 - 10, -height / 2 - 10, width + 20, height + 20);
  pen.shadowColor = "transparent";
  pen.drawImage(picture, -width / 2, -height / 2, width, height);
}

async function sampleTable() {
  const { items } = await api("GET", "items", { query: { newest_first: true } });
  // Chance picks among the items, leaning towards those that are rated easy to recognise.
  const draws = items
    .filter((item) => item.view != null)
    .map((item) => ({ item, draw: Math.random() + (item.rating ?? 0) }));
  const chosen = draws.sort((a, b) => b.draw - a.draw).slice(0, SPOTS.length);
  const fetchPicture = async ({ item }) =>
    createImageBitmap(await (await request("GET", `items/${item.id}/thumbnail`)).blob());
  const pictures = await Promise.all(chosen.map(fetchPicture));
  const canvas = h("canvas", { width: SIZE[0], height: SIZE[1] });
  const pen = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  paintTable(pen);
  pictures.forEach((picture, index) => toss(pen, picture, SPOTS[index]));
  return canvas;
}

export const samplePhoto = async () => jpegOf(await sampleTable());

/** Resolve to a MediaStream of a camera that wanders over the table, until its track is stopped. */
export async function sampleStream() {
  const [table, canvas] = [await sampleTable(), h("canvas", { width: FRAME[0], height: FRAME[1] })];
  const [pen, stream, started] = [canvas.getContext("2d"), canvas.captureStream(), performance.now()];
  const film = () => {
    if (!stream.active) return clearInterval(filming);
    const turn = (2 * Math.PI * (performance.now() - started)) / 1000 / ROUND_S;
    pen.resetTransform();
    pen.translate(FRAME[0] / 2, FRAME[1] / 2);
    pen.rotate(0.06 * Math.sin(3 * turn));
    pen.scale(0.9, 0.9);
    pen.drawImage(table, -SIZE[0] / 2 + 220 * Math.cos(turn), -SIZE[1] / 2 + 100 * Math.cos(2 * turn));
  };
  const filming = setInterval(film, 1000 / 25);
  return stream;
}
