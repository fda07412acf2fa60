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
