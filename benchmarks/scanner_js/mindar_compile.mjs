// Compiles targets as MindAR's OfflineCompiler does, on its CPU kernels: node mindar_compile.mjs MIND_AR FILE.rgba...
// That class needs the native `canvas` package only to read pixels, which come here as raw files.

import fs from "node:fs";
import { pathToFileURL } from "node:url";

const [home, ...files] = process.argv.slice(2);
const load = (path) => import(pathToFileURL(`${home}/src/image-target/${path}`));
const { CompilerBase } = await load("compiler-base.js");
const { buildTrackingImageList } = await load("image-list.js");
const { extractTrackingFeatures } = await load("tracker/extract-utils.js");
await load("detector/kernels/cpu/index.js");

class RawCompiler extends CompilerBase {
  createProcessCanvas = (image) => ({ getContext: () => ({ drawImage() {}, getImageData: () => image }) });
  compileTrack = async ({ targetImages }) =>
    targetImages.map((image) => extractTrackingFeatures(buildTrackingImageList(image), () => {}));
}

for (const file of files) {
  const bytes = fs.readFileSync(file);
  const image = { width: bytes.readUInt32LE(0), height: bytes.readUInt32LE(4), data: bytes.subarray(8) };
  const [compiler, before] = [new RawCompiler(), process.cpuUsage()];
  await compiler.compileImageTargets([image], () => {});
  fs.writeFileSync(`${file}.mind`, compiler.exportData());
  const { user, system } = process.cpuUsage(before);
  fs.writeFileSync(`${file}.seconds`, String((user + system) / 1e6));
}
