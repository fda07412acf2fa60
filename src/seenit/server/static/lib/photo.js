import { request } from "./api.js";
import { h } from "./dom.js";

async function decoded(blob) {
  const image = h("img", { src: URL.createObjectURL(blob), alt: "Your photo" });
  try {
    await image.decode();
    return image;
  } finally {
    URL.revokeObjectURL(image.src);
  }
}

/**
 * Resolve to `{image, size}`: an element that shows a photo file, and the photo's full upright size.
 * The server converts what this browser cannot show, such as HEIC or TIFF.
 */
export async function openPhoto(file, signal) {
  try {
    const image = await decoded(file);
    return { image, size: [image.naturalWidth, image.naturalHeight] };
  } catch {
    const response = await request("POST", "preview", { body: file, signal });
    return {
      image: await decoded(await response.blob()),
      size: response.headers.get("Photo-Size").split(",").map(Number),
    };
  }
}

/** A canvas's picture as a JPEG Blob. */
export const jpegOf = (canvas, quality = 0.85) =>
  new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));
