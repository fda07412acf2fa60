// A map of the geotagged photos and their regions, on which a photo is looked up as a tourist's device would.

import { api, latestOnly, thumbnailUrl } from "../lib/api.js";
import { ICONS, button, facts, toast, toggle } from "../lib/controls.js";
import { h, loadStyle, put, svg } from "../lib/dom.js";
import { PHOTO_TYPES, acceptFiles, chooseFiles } from "../lib/files.js";
import { colourOf, count } from "../lib/format.js";
import { hitCard, thingOf, verdictHeading } from "../lib/hits.js";
import { openPhoto } from "../lib/photo.js";
import { session } from "../lib/session.js";
import { Stage } from "../lib/stage.js";
import { busyState, errorState, invitation } from "../lib/states.js";
import { saveTable } from "../lib/table.js";
import { Chart } from "./map/chart.js";
import { regionShape, resultShapes, spotShapes, standingShape } from "./map/shapes.js";

await loadStyle(import.meta.url);

export const title = "Map";
export const symbol = "M3 6l6-2 6 2 6-2v14l-6 2-6-2-6 2zM9 4v14M15 6v14";
export const mount = (root) => new MapView(root);

const ONLY_NEARBY = "Only landmarks near the blue dot were tried. Click the map closer to where it was taken.";
const UPLOADED = "This page uploads the photo you choose. The sizes shown are what a device would send instead.";
const PURPOSE =
  "The map names the building in a photo, and shows where it was taken. " +
  "It needs photos of your own that have a position: from a camera's GPS, or from a list with lat and lon.";
const COLUMNS = "photo verdict confidence label id lat lon near_lat near_lon sent_bytes".split(" ");

class MapView {
  regions = [];
  spots = [];
  near = null; // where the visitor says that they stand
  photo = null;
  result = null;
  answers = new Map(); // the latest row for each photo that was asked about
  stage = new Stage();
  clear = button("Clear position", () => this.pick(null), { disabled: true });
  save = button("Save answers", () => saveTable("landmarks.csv", COLUMNS, [...this.answers.values()]), {
    disabled: true,
    title: "A CSV file with a row for each photo",
  });
  panel = h("div", { class: "stack", "aria-live": "polite" });
  published = toggle("Short code only", () => this.search(), {
    title: "Never send more, whatever the doubt",
  });
  pictured = toggle("Allow a picture", () => this.search(), {
    title: "End with a small grey picture if features leave doubt",
  });
  chart = new Chart({
    shapes: () => this.shapes(),
    onmove: () => {
      clearTimeout(this.settling);
      this.settling = setTimeout(this.loadSpots, 200);
    },
    onpick: (position, element) => this.pick(position, element.spot),
  });

  constructor(root) {
    this.root = root;
    const choose = () => chooseFiles({ accept: PHOTO_TYPES }, ([file]) => this.open(file));
    const tools = h(
      "div",
      { class: "row" },
      button("Choose a photo", choose, { kind: "primary", symbol: ICONS.photo }),
      button("Use my position", () => this.locate()),
      this.clear,
      this.published,
      this.pictured,
      this.save,
    );
    this.workspace = h(
      "div",
      { class: "split" },
      h("div", { class: "stack" }, this.chart.element, tools, h("p", { class: "muted small" }, UPLOADED)),
      this.panel,
    );
    acceptFiles(
      root,
      "Drop to find where it was taken",
      ([file]) => this.workspace.isConnected && this.open(file),
    );
  }

  enter = latestOnly(
    async (signal) => {
      const get = (path) => api("GET", `landmarks/${path}`, { signal });
      const [regions, spots, tiles] = await Promise.all(["regions", "spots", "tiles"].map(get));
      Object.assign(this, { regions, spots });
      if (!spots.length) {
        const add = h("a", { class: "button primary", href: "#/collection" }, "Add photos");
        return put(this.root, invitation("Nothing on the map yet", PURPOSE, session.canManage && add));
      }
      this.chart.background = tiles;
      put(this.root, this.workspace);
      if (this.photo) return this.search();
      this.chart.fit(spots.map((spot) => spot.position));
      this.introduce();
    },
    (error) => put(this.root, errorState(error, this.enter)),
  );

  loadSpots = latestOnly(
    async (signal) => {
      this.spots = await api("GET", "landmarks/spots", {
        query: { bounds: this.chart.bounds.join() },
        signal,
      });
      this.chart.draw();
    },
    (error) => toast(error.message),
  );

  shapes() {
    const { chart, result, near } = this;
    return [
      this.regions.map((region) => regionShape(chart, region, region.id === result?.region)),
      spotShapes(chart, this.spots),
      near && standingShape(chart, near),
      result && resultShapes(chart, result),
    ];
  }

  introduce(spot) {
    const advice = this.regions.length
      ? "Click where you stand, then choose a photo. Without a position, the whole photo is searched."
      : "Choose a photo to see where it was taken. With codebooks, a device can ask in a few bytes.";
    const build =
      session.canManage && button(this.regions.length ? "Update codebooks" : "Learn codebooks", this.build);
    const heading = `${count(session.info.positioned, "geotagged item")}, ${count(this.regions.length, "region")}`;
    put(
      this.panel,
      h(
        "div",
        { class: "card stack" },
        h("h2", null, heading),
        h("p", { class: "muted" }, advice),
        h("div", null, build),
      ),
      spot &&
        h(
          "a",
          { class: "card stack picked", href: `#/collection?item=${spot.id}` },
          h("img", { src: thumbnailUrl(spot.id), alt: "" }),
          h("h3", null, spot.name, spot.items > 1 && ` and ${spot.items - 1} more`),
        ),
    );
  }

  build = latestOnly(
    async (signal) => {
      put(this.panel, busyState("Learning codebooks", "This takes a few seconds for each thousand photos."));
      const { learned } = await api("POST", "landmarks/build", { signal });
      toast(learned ? `Learned ${count(learned, "region")}.` : "All regions are up to date.");
      this.enter();
    },
    (error) => put(this.panel, errorState(error, this.build)),
  );

  pick(position, spot) {
    Object.assign(this, { near: position, result: null });
    this.clear.disabled = !position;
    this.chart.draw();
    if (this.photo) this.search();
    else this.introduce(spot);
  }

  locate() {
    const found = ({ coords }) => {
      this.pick([coords.latitude, coords.longitude]);
      this.chart.fit([this.near]);
    };
    navigator.geolocation.getCurrentPosition(found, () =>
      toast("The browser gave no position: click the map instead."),
    );
  }

  open = latestOnly(
    async (signal, file) => {
      put(this.panel, busyState("Opening the photo"));
      const { image, size } = await openPhoto(file, signal);
      signal.throwIfAborted();
      this.photo = file;
      this.stage.show(image, size);
      this.search();
    },
    (error) => put(this.panel, errorState(error)),
  );

  search = latestOnly(
    async (signal) => {
      if (!this.photo) return;
      put(this.panel, busyState("Looking"));
      const coded = this.near && this.regions.length > 0;
      const steps = { escalate: !this.published.pressed, picture: this.pictured.pressed };
      const query = coded ? { near: this.near.join(), ...steps, patches: true } : {};
      this.result = await api("POST", coded ? "landmarks/search" : "search", {
        body: this.photo,
        query,
        signal,
      });
      if (this.result.position) this.chart.fit([this.result.position, this.near].filter(Boolean));
      this.chart.draw();
      this.answers.set(this.photo, rowOf(this.photo, this.result));
      this.save.disabled = false;
      this.show(this.result);
    },
    (error) => put(this.panel, errorState(error, this.search)),
  );

  show(result) {
    const hits = result.hits.filter(
      (hit, index) => result.hits.findIndex((each) => thingOf(each) === thingOf(hit)) === index,
    );
    const patches = result.patches ?? [];
    const words = [...new Set(patches.map((patch) => patch.word))];
    const ring = ({ x, y, radius, word }) =>
      svg("circle", {
        class: "patch",
        cx: x,
        cy: y,
        r: radius,
        style: { "--colour": colourOf(words.indexOf(word)) },
      });
    put(this.stage.overlay, patches.map(ring));
    put(
      this.panel,
      verdictHeading({ ...result, hits }),
      hits.slice(0, 3).map((hit, index) => hitCard(hit, colourOf(index))),
      !hits.length && result.step && h("p", { class: "muted small" }, ONLY_NEARBY),
      this.stage.element,
      patches.length > 0 && h("p", { class: "muted small" }, "Rings mark where the codebook's words fired."),
      facts({
        "taken near": result.position?.map((degrees) => degrees.toFixed(5)).join(", "),
        ...costOf(result),
      }),
    );
    this.panel.firstChild.scrollIntoView({ block: "nearest" }); // on a phone it lies below the map
  }
}

function rowOf(file, { verdict, confidence, hits, position, near, sent_bytes }) {
  const [[lat, lon], [near_lat, near_lon]] = [position ?? [], near ?? []];
  const { label, id } = hits[0] ?? {};
  return { photo: file.name, verdict, confidence, label, id, lat, lon, near_lat, near_lon, sent_bytes };
}

const THEN = { features: ", then some features", picture: ", then features and a small picture" };

function costOf({ step, code_bits, sent_bytes, codebook_bits }) {
  if (!step) return {};
  if (step === "position") return { region: "No geotagged photo lies within 1 km of your position." };
  return {
    code: count(code_bits, "bit") + (THEN[step] ?? ""),
    "up, in all": count(sent_bytes, "byte"),
    "codebook down": count(codebook_bits / 8, "byte"),
  };
}
