// Requests to the server. A failure is an ApiError whose message can be shown as it is.

/** @import { FileView, Picture } from "openapi" */
/** @import { Answer, Arguments, Body, InQuery, Method, Path } from "./types.js" */

export class ApiError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Read anew each time, so that a page carries on once another tab has opened a restarted server's address. */
const token = () => localStorage.getItem("reelfind.token") ?? "";

/** Take the token out of the page's address, and keep the server's own if that one is good. */
export async function signIn() {
  const given = new URLSearchParams(location.search).get("token");
  if (!given) return;
  /** @type {Answer<"get", "/session">} */
  const session = await request(address("/session", { token: given })).then(
    (response) => response.json(),
    () => {},
  );
  if (session) localStorage.setItem("reelfind.token", session.token);
  history.replaceState(null, "", location.pathname + location.hash);
}

/**
 * The arguments fill the path's braces, and the rest go in the query.
 * @param {Path<Method>} path
 * @param {unknown} [given]
 */
function address(path, given = {}) {
  const query = new URLSearchParams();
  let filled = `/api${path}`;
  for (const [name, value] of Object.entries(given)) {
    if (filled.includes(`{${name}}`)) filled = filled.replace(`{${name}}`, encodeURIComponent(value));
    else if (value !== undefined && value !== null) query.set(name, value);
  }
  return query.size ? `${filled}?${query}` : filled;
}

/**
 * For an element, which cannot send the token as a header. The version lets the browser keep what it fetches.
 * @template {"thumbnail" | "frame" | "original" | "piece"} What
 * @param {FileView} file
 * @param {What} what
 * @param {InQuery<"get", `/files/{file}/${What}`>} [given]
 */
export function mediaAddress(file, what, given) {
  return address(`/files/{file}/${what}`, Object.assign(named(file), { token: token() }, given));
}

/**
 * Names a file in a request, which is refused if the library has other footage there by now.
 * @param {FileView} file
 * @returns {Arguments<"get", "/files/{file}">}
 */
export const named = (file) => ({ file: file.id, v: file.version });

/** @param {Picture} picture */
export const pictureAddress = ({ image }) => address("/pictures/{digest}", { digest: image, token: token() });

/** @param {Picture} picture */
export const maskAddress = ({ image, mask }) =>
  address("/pictures/{digest}/marked", { digest: image, mask, token: token() });

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
export async function request(url, options = {}) {
  const headers = { ...options.headers, Authorization: `Bearer ${token()}` };
  const response = await fetch(url, { ...options, headers }).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new ApiError("The server does not answer. Is `reelfind serve` still running?", 0);
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(detail ?? "The server failed. Its terminal says why.", response.status);
}

/**
 * @param {Method} method
 * @param {unknown} body
 * @returns {RequestInit}
 */
function withBody(method, body) {
  if (body === undefined) return { method };
  if (body instanceof Blob) return { method, body, headers: { "Content-Type": "application/octet-stream" } };
  const text = JSON.stringify(body);
  // A small write is finished even if the page closes.
  return {
    method,
    body: text,
    headers: { "Content-Type": "application/json" },
    keepalive: text.length < 8000,
  };
}

/**
 * @template {Method} M
 * @template {Path<M>} P
 * @param {M} method
 * @param {P} path
 * @param {Arguments<M, P>} [given]
 * @param {Body<M, P>} [body]
 * @returns {Promise<Answer<M, P>>}
 */
export async function call(method, path, given, body) {
  const response = await request(address(/** @type {Path<Method>} */ (path), given), withBody(method, body));
  return response.status === 204 ? null : response.json();
}

/**
 * As `call`, for an answer that the user saves as a file.
 * @template {Method} M
 * @template {Path<M>} P
 * @param {M} method
 * @param {P} path
 * @param {Arguments<M, P>} [given]
 * @param {Body<M, P>} [body]
 */
export async function download(method, path, given, body) {
  const response = await request(address(/** @type {Path<Method>} */ (path), given), withBody(method, body));
  const [, escaped, plain] = response.headers.get("Content-Disposition").match(/utf-8''(.*)|"(.*)"/);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = plain ?? decodeURIComponent(escaped);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
