import { request } from "./api.js";
import { h } from "./dom.js";

/** Not `image.decode()`: that waits for every pixel, where painting decodes only as many as it shows. */
async function loaded(blob) {
  const image = h("img", { src: URL.createObjectURL(blob), alt: "Your photo", decoding: "async" });
  try {
    await new Promise((resolve, reject) => {
      image.onload = resolve;
      image.onerror = () => reject(new Error("This browser cannot show the photo."));
    });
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
    const image = await loaded(file);
    return { image, size: [image.naturalWidth, image.naturalHeight] };
  } catch {
    const response = await request("POST", "preview", { body: file, signal });
    return {
      image: await loaded(await response.blob()),
      size: response.headers.get("Photo-Size").split(",").map(Number),
    };
  }
}

/** A canvas's picture as a JPEG Blob. */
export const jpegOf = (canvas, quality = 0.85) =>
  new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));
