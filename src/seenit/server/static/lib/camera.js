// Opening and closing the camera, and the size at which its frames are sent.

const FRAME_SIDE = 640; // the engine works at this size, so more would be wasted
const ADVICE = {
  NotAllowedError: "Allow this site to use the camera in your browser's settings, then try again.",
  NotFoundError:
    "No camera was found. Plug one in, or open this page on a phone: seenit serve --phone shows how.",
  NotReadableError: "Another program is using the camera. Close it, then try again.",
};

/** Resolve to a MediaStream with these constraints, or throw an Error that says what to do. */
export const openCamera = (constraints) =>
  navigator.mediaDevices.getUserMedia({ video: constraints }).catch((error) => {
    throw new Error(ADVICE[error.name] ?? error.message);
  });

export function closeCamera(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

/** [width, height] of the frames to send from a video element that is playing. */
export function frameSizeOf({ videoWidth, videoHeight }) {
  const zoom = Math.min(1, FRAME_SIDE / Math.max(videoWidth, videoHeight));
  return [videoWidth, videoHeight].map((side) => Math.round(side * zoom));
}
