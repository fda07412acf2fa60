// An example: by its pose, pin to each thing the video that its metadata names as `video`, or else a 3D cube.

import { keyOf } from "./seenit.js";

const WIDTH = 200; // of a thing, in the pixels of pin.css
const [scanner, scene, pins] = [
  document.querySelector("seenit-scanner"),
  document.querySelector("#scene"),
  new Map(),
];

function videoOn({ metadata, item_size: [width, height] }) {
  const settings = { src: metadata.video, autoplay: true, loop: true, muted: true, playsInline: true };
  return [Object.assign(document.createElement("video"), settings, { height: (WIDTH * height) / width })];
}

function cubeOn({ label }) {
  return ["Y(90deg)", "Y(-90deg)", "X(90deg)", "X(-90deg)", "X(0deg)"].map((turn) => {
    const face = Object.assign(document.createElement("div"), { className: "face", textContent: label });
    face.style.transform = `translateZ(50px) rotate${turn} translateZ(50px)`;
    return face;
  });
}

/** A pose has z ahead of the camera. CSS has it towards the eye, which is `focalLength` before the screen. */
function place({ detail }) {
  const [pin, { pose }] = [pins.get(keyOf(detail)), detail];
  if (!pin || (pin.hidden = !pose)) return;
  const zoom = scanner.focalLength / pose[2][3]; // any looks the same, and this puts the thing on the screen's plane
  const eye = new DOMMatrix().translate(0, 0, scanner.focalLength).scale(zoom, zoom, -zoom);
  const byColumn = [0, 1, 2, 3].flatMap((column) => pose.map((row) => row[column]));
  scene.style.perspective = `${scanner.focalLength}px`;
  pin.style.transform = eye.multiply(new DOMMatrix(byColumn)).scale(1 / WIDTH, 1 / WIDTH, -1 / WIDTH);
}

scanner.addEventListener("found", (event) => {
  const [hit, pin] = [event.detail, Object.assign(document.createElement("div"), { className: "pin" })];
  pin.append(...(hit.metadata.video ? videoOn(hit) : cubeOn(hit)));
  pins.set(keyOf(hit), scene.appendChild(pin));
  place(event);
});
scanner.addEventListener("moved", place);
scanner.addEventListener("lost", ({ detail }) => {
  pins.get(keyOf(detail))?.remove();
  pins.delete(keyOf(detail));
});
