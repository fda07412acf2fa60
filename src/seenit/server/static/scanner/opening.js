// Telling a pack from a server, and the collection as callers hold it.

import { Connected } from "./connected.js";
import { SeenitError } from "./errors.js";
import { Files, folderUrl } from "./files.js";
import { DEFAULT_FOV, refuseOthers, within } from "./hits.js";
import { Packed } from "./packed.js";
import { Following, Looking, Watch } from "./watch.js";

export async function openSource(address, { key, session, where, text, onProgress, ...others } = {}) {
  refuseOthers(others);
  const files = await Files.of(await folderUrl(address));
  const manifest = await files.manifest();
  if (manifest.server) {
    const server = new URL(manifest.server, files.folder);
    if (server.origin === files.folder.origin)
      return Connected.open(server, { key, session, where, text, onProgress });
    throw new SeenitError(`${files.folder} names a server elsewhere: open that one itself.`); // it would get the key
  }
  if (where || text)
    throw new SeenitError("A pack cannot be filtered here: give the filter to `seenit pack`.");
  return Packed.open(files, manifest, onProgress);
}

/** Open a packed folder or a server. seenit.d.ts describes the options and the answer. */
export async function open(address, options) {
  const source = await openSource(address, options);
  const { module, ...about } = source.about;
  return {
    ...about,
    search: (image, options) => source.search(image, options),
    locate: (image, options) => source.locate(image, options),
    thumbnail: (hit) => source.thumbnail(hit),
    keptShare: () => source.keptShare(),
    keepOffline: (onProgress) => source.keepOffline(onProgress),
    async watch({ pose = false, fov = DEFAULT_FOV, patient = true, ...others } = {}) {
      refuseOthers(others);
      const [following, settings] = [
        new Following(),
        { fov: pose ? within("fov", fov, 1, 170) : 0, patient },
      ];
      await following.start(module);
      return new Watch(following, new Looking(source, patient), settings);
    },
  };
}
