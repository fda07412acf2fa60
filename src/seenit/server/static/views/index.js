// The views, in the order of their tabs. Each is views/NAME.js, which exports `title`, `symbol` (an icon's path)
// and `mount(root)`. That is called when the view is first shown, and may return `{enter(query), leave()}`.
export const VIEWS = ["search", "camera", "video", "map", "places", "tracks", "vectors", "collection", "groups", "health", "review", "add"];

// The views that are left out for a key without this right.
export const NEEDS = { map: "positions", groups: "manage", health: "manage", review: "manage", add: "manage" };

// The views whose tabs show only once this figure of GET info is above zero. The first such view opens the page.
export const CONTENT = {
  search: "items",
  camera: "items",
  groups: "items",
  health: "items",
  video: "videos",
  map: "positioned",
  places: "places",
  tracks: "recordings",
  vectors: "vector_sets",
  review: "items",
};
