// Getting files from the user: by a chooser, a drop or a paste. Each comes as a File with a `path`.

import { h } from "./dom.js";

export const PHOTO_TYPES = "image/*,.heic,.heif,.avif,.tif,.tiff";
// Browsers give no type to many of these.
const VIDEO_SUFFIXES = "mkv mts m2ts mxf avi wmv asf flv mpg mpeg vob ts ogv 3gp mov m4v y4m".split(" ");
export const VIDEO_TYPES = ["video/*", ...VIDEO_SUFFIXES].join(",.");
export const DOCUMENT_TYPES = ".pdf,application/pdf";
export const LIST_TYPES = ".csv,.tsv,.tab,.txt,.xlsx,.xlsm,.xlsb,.xls,.ods,.parquet,.numbers";
export const ARCHIVE_TYPES = ".zip,.cbz,.tar,.tgz,.gz,.bz2,.xz";

/** A text file in a folder is seldom a list, so it must be chosen as one. */
export const isList = (file) => /\.(csv|tsv|tab|xls[xmb]?|ods|parquet|numbers)$/i.test(file.name);
export const isArchive = (file) => /\.(zip|cbz|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$/i.test(file.name);
export const isVideo = (file) =>
  file.type.startsWith("video/") || VIDEO_SUFFIXES.includes(file.name.split(".").pop().toLowerCase());

// Hidden files, system litter, recycle bins and snapshots, as in media/walking.py.
const LITTER_NAMES = new Set([
  ...["thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "recycler", "system volume information"],
  ...["__macosx", "icon\r", "network trash folder", "lost+found"],
  ...["@eadir", "#recycle", "#snapshot", "@sharesnap", "@tmp"],
  ...["@recycle", "@recently-snapshot", "@__thumb", "@transcode"],
  ...["~snapshot", "~snapsht", "network recycle bin"],
]);
const HIDDEN = /^\.|^~\$|^@GMT-\d{4}(\.\d\d){2}-\d\d(\.\d\d){2}$/;
export const isLitter = (file) =>
  file.path.split("/").some((name) => HIDDEN.test(name) || LITTER_NAMES.has(name.toLowerCase()));

const withPath = (file, path) => Object.assign(file, { path: path || file.name });

/** Open the file chooser. `attributes` are those of the input: accept, multiple, capture, webkitdirectory. */
export function chooseFiles(attributes, onFiles) {
  const input = h("input", { type: "file", class: "chooser", hidden: true, ...attributes });
  input.addEventListener("change", () =>
    onFiles([...input.files].map((file) => withPath(file, file.webkitRelativePath))),
  );
  // iOS Safari may drop an input that is not in the document. Only the latest is kept.
  document.querySelector("input.chooser")?.remove();
  document.body.append(input);
  input.click();
}

async function filesBelow(entry) {
  if (entry.isFile)
    return [withPath(await new Promise((...settle) => entry.file(...settle)), entry.fullPath.slice(1))];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    found.push(await Promise.all(batch.map(filesBelow)));
  }
  return found.flat(2);
}

async function filesOf(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesBelow(entry) : withPath(item.getAsFile());
  });
  return (await Promise.all(found)).flat();
}

/** While `view` is shown, take the files and folders that are dropped or pasted anywhere on the page. */
export function acceptFiles(view, hint, onFiles) {
  view.dataset.dropHint = hint;
  const listen = (type, act) =>
    addEventListener(type, (event) => {
      const transfer = event.dataTransfer ?? event.clipboardData;
      if (view.hidden || !transfer?.types.includes("Files")) return;
      event.preventDefault();
      view.classList.toggle("dropping", type === "dragover");
      act?.(transfer);
    });
  const take = async (transfer) => {
    const files = await filesOf(transfer);
    if (files.length) onFiles(files);
  };
  listen("dragover");
  listen("dragleave");
  listen("drop", take);
  listen("paste", take);
}
