// Calls the HTTP API, with the key and the namespace.

import { current, queryString } from "./address.js";
import { capitalized } from "./format.js";
import { askForKey, currentKey, setKey } from "./key.js";

// The server answers within its own deadline, so this only ends a connection that has died.
const timeoutMs = 30_000;

// Once this page has written, its reads are strong, so that it always shows its own changes.
let hasWritten = false;
export const fresh = () => (hasWritten ? { consistency: "strong" } : {});

/** A request that failed. The status is 0 if no answer came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(capitalized(detail) + (detail.endsWith(".") ? "" : "."));
    this.status = status;
  }

  get needsKey() {
    return this.status === 401 || this.status === 403;
  }
}

/** Encodes one segment of a path. */
export function segment(id) {
  // Browsers resolve these away even when they are escaped, and would reach another route.
  if (id === "." || id === "..") throw new Problem(0, `a browser cannot send the id "${id}"; use the command line`);
  return encodeURIComponent(id);
}

/** The options of each are `signal`, and `quiet` to fail rather than ask for a key. */
export const get = (path, parameters = {}, options = {}) => request("GET", path + queryString(parameters), undefined, options);
export const post = (path, body, options = {}) => request("POST", path, body, options);

export function write(method, path, body) {
  hasWritten = true;
  return request(method, path, body, {}).catch((problem) => {
    if (problem.status === 0) problem.message += " The change may still have been made.";
    throw problem;
  });
}

export async function completeTag(q, signal) {
  return (await get("/v1/tags/autocomplete", { q, limit: 8, ...fresh() }, { signal, quiet: true })).tags;
}

async function request(method, url, body, { signal, quiet }) {
  const { namespace } = current();
  for (;;) {
    const key = currentKey();
    const { status, ok, answer } = await send(url, { method, headers: headersOf(key, namespace), body: JSON.stringify(body) }, signal);
    if (ok && answer) return answer;
    const problem = new Problem(status, answer?.detail || `the answer, with status ${status}, did not come from tagshard`);
    if (status !== 401 || quiet) throw problem;
    // A request that was refused for its key did nothing, so it is safe to send again.
    if (currentKey() !== key && currentKey()) continue;
    setKey("");
    if (!(await askForKey(key && problem.message))) throw new Problem(401, "this server needs an API key");
  }
}

async function send(url, options, signal) {
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    const response = await fetch(url, { ...options, cache: "no-store", signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    const isJSON = response.headers.get("Content-Type")?.includes("json");
    return { status: response.status, ok: response.ok, answer: isJSON && (await response.json()) };
  } catch (error) {
    signal?.throwIfAborted();
    throw new Problem(0, `the server did not answer (${error.message})`);
  }
}

function headersOf(key, namespace) {
  // fetch sends each character as one byte, and the server reads UTF-8.
  const utf8 = (text) => Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
  return {
    ...(key && { Authorization: `Bearer ${utf8(key)}` }),
    ...(namespace && { "Tagshard-Namespace": utf8(namespace) }),
  };
}
