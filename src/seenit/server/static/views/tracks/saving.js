// The hits of a search by motion as a table.

import { saveTable } from "../../lib/table.js";
import { dateText } from "./replay.js";

const COLUMNS = ["recording", "source", "objects", "cameras", "start_s", "end_s", "distance", "verified"];

/** Several objects or cameras share a cell, in the order of the query's. */
export function saveHits(hits) {
  const rows = hits.map((hit) => ({
    ...hit,
    objects: Object.values(hit.objects).join("; "),
    cameras: Object.values(hit.cameras).join("; "),
    start_utc: dateText(hit.start_s),
    end_utc: dateText(hit.end_s),
  }));
  const dates = rows.some((row) => row.start_utc) ? ["start_utc", "end_utc"] : [];
  saveTable("motion.csv", [...COLUMNS, ...dates], rows);
}
