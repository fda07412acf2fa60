// Two pictures laid on each other, with a slider between them and their differences marked.
// It imports nothing, since `seenit compare --differences` copies it, with slider.css, into a page of its own.

const AROUND = 0.25; // of the first picture's extent: how much of the second is shown round it
const MOST_PIXELS = 2000; // a side, of each canvas

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A canvas with the part `[x, y, width, height]` of a picture, in the pixels of its full `size`. */
function painted({ image, size }, [x, y, width, height]) {
  const natural = (image.naturalWidth || image.videoWidth || image.width) / size[0];
  const scale = Math.min(natural, MOST_PIXELS / Math.max(width, height));
  const canvas = make("canvas", { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  const context = canvas.getContext("2d");
  context.imageSmoothingQuality = "high";
  context.scale(canvas.width / width, canvas.height / height);
  context.drawImage(image, -x, -y, ...size);
  return canvas;
}

/** The part of the second picture that is worth showing. */
function windowOf(outline, size) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const values = outline.map((corner) => corner[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return [Math.max(0, low - AROUND * (high - low)), Math.min(size[axis], high + AROUND * (high - low))];
  });
  return [left, top, Math.max(1, right - left), Math.max(1, bottom - top)];
}

/** The CSS transform that carries a `width` × `height` box to four corners (Heckbert 1989). */
function projection({ width, height }, [[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const [sumX, sumY] = [x0 - x1 + x2 - x3, y0 - y1 + y2 - y3];
  const determinant = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2);
  const g = (sumX * (y3 - y2) - (x3 - x2) * sumY) / determinant;
  const h = ((x1 - x2) * sumY - sumX * (y1 - y2)) / determinant;
  const across = [x1 - x0 + g * x1, y1 - y0 + g * y1, 0, g].map((value) => value / width);
  const down = [x3 - x0 + h * x3, y3 - y0 + h * y3, 0, h].map((value) => value / height);
  return `matrix3d(${[across, down, [0, 0, 1, 0], [x0, y0, 0, 1]].flat()})`;
}

function markOf([x, y, width, height], [left, top, across, down]) {
  const mark = make("div", { className: "slider-mark" });
  const shares = { left: (x - left) / across, top: (y - top) / down, width: width / across, height: height / down };
  for (const [name, share] of Object.entries(shares)) mark.style[name] = `${100 * share}%`;
  return mark;
}

/**
 * `first` and `second` are `{image, size, name}`, with an image that has loaded. `outline` holds the first's
 * corners in the second, and `differences` are boxes there. The first shows left of the slider.
 */
export function slider({ first, second, outline, differences }) {
  const shown = windowOf(outline, second.size);
  const warped = painted(first, [0, 0, ...first.size]);
  const marks = make("div", null, ...differences.map((box) => markOf(box, shown)));
  const places = `${differences.length || "No"} plain difference${differences.length === 1 ? "" : "s"}`;
  const frame = make(
    "div",
    { className: "slider-frame", role: "img", ariaLabel: `${first.name} laid on ${second.name}. ${places}.` },
    painted(second, shown),
    make("div", { className: "slider-first" }, warped),
    marks,
    make("div", { className: "slider-line" }),
  );
  frame.style.setProperty("--aspect", shown[2] / shown[3]);
  new ResizeObserver(([{ contentRect }]) => {
    const scale = contentRect.width / shown[2];
    const corners = outline.map(([x, y]) => [(x - shown[0]) * scale, (y - shown[1]) * scale]);
    if (scale) warped.style.transform = projection(warped, corners);
  }).observe(frame);

  const range = make("input", { type: "range", step: 2, value: 50, ariaLabel: `Share of ${first.name} on show` });
  range.oninput = () => {
    frame.style.setProperty("--split", `${range.value}%`);
    range.ariaValueText = `${range.value}%`;
  };
  range.oninput();
  frame.onpointerdown = frame.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    frame.setPointerCapture(event.pointerId);
    const { left, width } = frame.getBoundingClientRect();
    range.value = (100 * (event.clientX - left)) / width;
    range.oninput();
  };

  const marking = make("input", { type: "checkbox", checked: true });
  marking.onchange = () => (marks.hidden = !marking.checked);
  return make(
    "div",
    { className: "slider" },
    frame,
    range,
    make("div", { className: "slider-names" }, make("span", null, first.name), make("span", null, second.name)),
    differences.length ? make("label", null, marking, ` Mark ${places}`) : make("p", null, `${places} where they overlap`),
  );
}
