// The concept map: a colour for each concept, laid over the regions that have it.

import { h, put, svg } from "../../lib/dom.js";

const GOLDEN_ANGLE = 137.508; // degrees of hue between concepts, which keeps their colours apart

export class ConceptMap {
  maps = {};
  kind = "outlines";
  controls = h("select", { class: "end", "aria-label": "Concept map" });

  constructor(stage) {
    this.stage = stage;
    this.controls.addEventListener("change", () => {
      this.kind = this.controls.value;
      this.draw();
    });
  }

  /** Show a Location's `concepts`: for each kind of region, rows of concept numbers. */
  show(maps) {
    const kinds = Object.keys(maps);
    if (kinds.join() !== Object.keys(this.maps).join()) {
      const options = kinds.map((kind) =>
        h("option", { value: kind, selected: kind === this.kind }, `Map of ${kind}`),
      );
      put(this.controls, h("option", { value: "" }, "No map"), options);
    }
    this.maps = maps;
    this.draw();
  }

  draw() {
    const rows = this.maps[this.kind];
    if (!rows) return put(this.stage.overlay);
    const squares = new Map();
    rows.forEach((row, y) =>
      row.forEach((concept, x) => squares.set(concept, `${squares.get(concept) ?? ""}M${x} ${y}h1v1h-1z`)),
    );
    const regions = [...squares].map(([concept, d]) =>
      svg(
        "path",
        { d, fill: `hsl(${concept * GOLDEN_ANGLE} 85% 55%)` },
        svg("title", null, `Concept ${concept}`),
      ),
    );
    const [width, height] = this.stage.size;
    const transform = `scale(${width / rows[0].length} ${height / rows.length})`;
    put(this.stage.overlay, svg("g", { class: "concepts", transform }, regions));
  }
}
