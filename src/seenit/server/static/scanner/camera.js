// Opening and closing the camera, and the size of its frames.

import { SeenitError } from "./errors.js";

const ADVICE = {
  NotAllowedError: "Allow this site to use the camera in your browser's settings, then try again.",
  NotFoundError: "No camera was found. Plug one in, or open this page on a phone.",
  NotReadableError: "Another program is using the camera. Close it, then try again.",
};

/** Resolve to a MediaStream with these constraints, or throw an Error that says what to do. */
export async function openCamera(constraints) {
  if (!navigator.mediaDevices)
    throw new SeenitError("Browsers open the camera only on a page that is served by HTTPS.");
  return navigator.mediaDevices.getUserMedia({ video: constraints }).catch((error) => {
    throw new SeenitError(ADVICE[error.name] ?? error.message);
  });
}

export function closeCamera(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

/** [width, height] of a playing video's frames, reduced to `side`. A search works at 640. */
export function frameSizeOf({ videoWidth, videoHeight }, side = 640) {
  const zoom = Math.min(1, side / Math.max(videoWidth, videoHeight));
  return [videoWidth, videoHeight].map((length) => Math.round(length * zoom));
}

let pen;

/** Resolve to what a video shows, as RGBA with at most `side` pixels a side. It may reuse a `spare` array. */
export async function frameOf(video, side, spare) {
  if (!video.videoWidth) throw new SeenitError("The camera is not running.");
  const [width, height] = frameSizeOf(video, side);
  const data = await copied(video, width, height, spare).catch(() => null);
  if (data) return { width, height, data };
  if (pen?.canvas.width !== width || pen.canvas.height !== height)
    pen = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  pen.drawImage(video, 0, 0, width, height);
  return pen.getImageData(0, 0, width, height);
}

/**
 * A copy takes a fifth of the time of drawing, after which Chromium also caches hundreds of MB of old frames.
 * But it neither scales nor turns a frame, and a browser that cannot convert one ignores `format`.
 */
async function copied(video, width, height, spare) {
  const [frame, options] = [new VideoFrame(video), { format: "RGBA" }];
  try {
    const { visibleRect, rotation, flip, format } = frame;
    const isAsShown = visibleRect.width === width && visibleRect.height === height && !rotation && !flip;
    if (!isAsShown || format?.startsWith("BGR") || frame.allocationSize(options) !== 4 * width * height)
      return null;
    const data = spare?.length === 4 * width * height ? spare : new Uint8Array(4 * width * height);
    await frame.copyTo(data, options);
    return data;
  } finally {
    frame.close();
  }
}
