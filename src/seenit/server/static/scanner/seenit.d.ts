/** RGBA pixels, as in ImageData. */
export interface Pixels {
  width: number;
  height: number;
  data: Uint8Array | Uint8ClampedArray;
}

export type Point = [x: number, y: number];
export type Box = [x: number, y: number, width: number, height: number];
export type Position = [latitude: number, longitude: number];
/** Four corners, from the top left, clockwise. */
export type Outline = [Point, Point, Point, Point];
/** `camera_from_item`, as 4 rows of 4. x runs right, y down and z ahead; the item is 1 wide, about its centre. */
export type Pose = number[][];

/** One item, seen at one place. The fields are those of `seenit search --json`. */
export interface Hit {
  id: number;
  uid: string | null;
  label: string | null;
  metadata: Record<string, unknown>;
  /** Null but for the key to manage. */
  source: string | null;
  position: Position | null;
  verified: boolean;
  score: number;
  inliers: number;
  mirrored: boolean;
  /** In pixels of the picture or frame. Null if the hit is not verified. */
  outline: Outline | null;
  outline_in_item: Outline | null;
  pose: Pose | null;
  differences: Box[];
  points: number[][];
  view: number | null;
  picture: number | null;
  page: number | null;
  item_size: [width: number, height: number] | null;
  region: Box | null;
  region_view: number | null;
  start_s: number | null;
  end_s: number | null;
  best_s: number | null;
  query_start_s: number | null;
  query_end_s: number | null;
}

export interface Result {
  verdict: "match" | "likely" | "ambiguous" | "none";
  confidence: number;
  hits: Hit[];
  /** Items that share a part with the picture, but are not it. */
  related: Hit[];
  differences: Box[];
  /** False if a pack's details could not be fetched. Nothing is then named. */
  complete: boolean;
  query: null;
  query_size: [width: number, height: number];
  sent_bytes: number;
  ms: number;
  position: Position | null;
  position_spread_m: number | null;
}

export interface LandmarkResult extends Result {
  near: Position;
  region: number | null;
  step: "position" | "code" | "longer code" | "features";
  code_bits: number;
  position_bits: number;
  codebook_bits: number;
  fetched_bytes: number;
  outdated: boolean;
}

/** What is in view in one frame. */
export interface Watched {
  time_s: number;
  hits: Hit[];
  online: boolean;
  /** On a server's stream, since the watch began. */
  sent_bytes: number;
  received_bytes: number;
}

export interface OpenOptions {
  /** A server's key to search. */
  key?: string;
  /** On the server's own page: its session's token, in place of a key. */
  session?: string;
  /** On a server: only items with this metadata, or with this text. */
  where?: Record<string, unknown>;
  text?: string;
  onProgress?: (share: number) => void;
}

export interface PoseOptions {
  pose?: boolean;
  /** Degrees across the picture's longer side; by default 65. */
  fov?: number;
}

export interface SearchOptions extends PoseOptions {
  top?: number;
  /** The bytes that may go to a server; by default 4,096. */
  budget?: number;
}

export interface LocateOptions {
  near: Position;
  /** The most bits in a code; by default 64. */
  bits?: number;
  top?: number;
}

export interface Watch {
  /** Give each frame in turn, with its time in seconds. */
  step(frame: Pixels, time_s: number): Promise<Watched>;
  close(): void;
}

export interface About {
  kind: "packed" | "connected";
  name: string;
  items: number;
}

interface Stored {
  /** A JPEG of the hit's picture. */
  thumbnail(hit: Pick<Hit, "id" | "view">): Promise<Blob>;
  /** The share of a pack that the device keeps, or null if it can keep none. */
  keptShare(): Promise<number | null>;
  /** Fetch all of a pack that the device lacks. */
  keepOffline(onProgress?: (share: number) => void): Promise<void>;
}

export interface Collection extends About, Stored {
  search(image: Pixels, options?: SearchOptions): Promise<Result>;
  /** Name a landmark from a short code. It needs a server that publishes positions. */
  locate(image: Pixels, options: LocateOptions): Promise<LandmarkResult>;
  /** Follow things through frames. Unless `patient` is false, a step waits for the network. */
  watch(options?: PoseOptions & { patient?: boolean }): Promise<Watch>;
}

/** Open a packed folder or a server. In Node, a folder's path will do. */
export function open(address: string | URL, options?: OpenOptions): Promise<Collection>;

/** What stays the same from a thing's `found` to its `lost`. Items with one label and no uid are one thing. */
export function keyOf(hit: Hit): string;

export class SeenitError extends Error {
  /** HTTP's status, or 0 if no answer came. */
  status?: number;
}

export interface ScannerEventMap extends Omit<HTMLElementEventMap, "error"> {
  found: CustomEvent<Hit>;
  moved: CustomEvent<Hit>;
  lost: CustomEvent<Hit>;
  frame: CustomEvent<Watched>;
  open: CustomEvent<About>;
  ready: CustomEvent<null>;
  error: CustomEvent<SeenitError>;
}

export interface SeenitScanner extends Stored {}

export class SeenitScanner extends HTMLElement {
  src: string | null;
  key: string | null;
  session: string | null;
  where: string | null;
  text: string | null;
  facing: "environment" | "user" | null;
  fov: string | null;
  side: string | null;
  readonly video: HTMLVideoElement;
  readonly hits: Hit[];
  readonly latest: Watched | null;
  /** The size of the frames, in whose pixels outlines are. */
  readonly frameSize: [width: number, height: number];
  /** In the element's pixels: the CSS `perspective` under which a pose lies on its thing. */
  readonly focalLength: number;
  /** Open the camera, or use a stream of your own. */
  start(stream?: MediaStream): Promise<void>;
  stop(): void;
  /** Search a picture or, by default, what the camera shows now. */
  search(image?: Pixels, options?: SearchOptions): Promise<Result>;
  /** Name the landmark in view. Without `near`, the browser asks the visitor for the position. */
  locate(options?: Partial<LocateOptions>): Promise<LandmarkResult>;
  colourOf(hit: Hit): string;
  addEventListener<Type extends keyof ScannerEventMap>(
    type: Type,
    listener: (this: SeenitScanner, event: ScannerEventMap[Type]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ): void;
  addEventListener(
    type: string,
    listener: EventListenerOrEventListenerObject,
    options?: boolean | AddEventListenerOptions,
  ): void;
}

declare global {
  interface HTMLElementTagNameMap {
    "seenit-scanner": SeenitScanner;
  }
}
