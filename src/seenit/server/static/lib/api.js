// Calls to the server. Addresses are relative, so the page also works below a proxy's prefix.

import { PATIENCE_MS, askedWaitMs } from "../scanner/files.js";
import { storedToken } from "./token.js";

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status; // 0 if no answer came
  }
}

/** The address of an API path. An array in `query` repeats its name; null and undefined are left out. */
export function apiUrl(path, query = {}) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, values] of Object.entries({ ...query, session: storedToken() })) {
    for (const value of [values].flat()) if (value != null) url.searchParams.append(name, value);
  }
  return url.href;
}

/** Send `json`, or a `body` such as a Blob or FormData. Resolves to the Response, or throws an ApiError. */
export async function request(method, path, { query, json, body, signal, patienceMs = PATIENCE_MS } = {}) {
  const content =
    json === undefined
      ? { body }
      : { body: JSON.stringify(json), headers: { "Content-Type": "application/json" } };
  const response = await fetch(apiUrl(path, query), { method, signal, ...content }).catch((error) => {
    throw signal?.aborted
      ? error
      : new ApiError("Check that seenit serve is still running, and that you are on its network.", 0);
  });
  if (response.ok) return response;
  const askedMs = askedWaitMs(response);
  if (askedMs <= patienceMs && askedMs < Infinity) {
    await pause(askedMs);
    return request(method, path, { query, json, body, signal, patienceMs: patienceMs - askedMs });
  }
  const problem = await response
    .json()
    .catch(() => ({ error: `The server answered with status ${response.status}.` }));
  if (response.status !== 401 || (method === "POST" && path === "session"))
    throw new ApiError(problem.error, response.status);
  dispatchEvent(new Event("signedout"));
  throw new ApiError("You have been signed out: enter a key again.", response.status);
}

/** Like `request`, but resolves to the answer's JSON. */
export const api = async (method, path, options) => (await request(method, path, options)).json();

/** Wait between two calls. */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export const thumbnailUrl = (id, view) => apiUrl(`items/${id}/thumbnail`, { view });

/**
 * Wrap `async (signal, ...args)` so that each call cancels the one before, and a slow answer never
 * overwrites a newer one. Errors of calls that were not cancelled go to `onError`.
 */
export function latestOnly(task, onError) {
  let controller;
  return async (...args) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      await task(signal, ...args);
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
  };
}
