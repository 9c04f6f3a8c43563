// Requests to the server. A failure is an ApiError whose message can be shown as it is.

export class ApiError extends Error {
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
  const response = await request(address("/session", { token: given })).catch(() => null);
  if (response) localStorage.setItem("reelfind.token", (await response.json()).token);
  history.replaceState(null, "", location.pathname + location.hash);
}

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== null);
  return `/api${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** The version lets the browser keep what it has fetched. */
export function mediaAddress(file, what, parameters) {
  return address(`/files/${file.id}/${what}`, { ...parameters, v: file.version, token: token() });
}

export const pictureAddress = (digest) => address(`/pictures/${digest}`, { token: token() });

export async function request(url, options) {
  let response;
  try {
    response = await fetch(url, { ...options, headers: { ...options?.headers, Authorization: `Bearer ${token()}` } });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new ApiError("The server does not answer. Is `reelfind serve` still running?", 0);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(detail ?? "The server failed. Its terminal says why.", response.status);
}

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

export async function call(method, path, body, parameters) {
  const response = await request(address(path, parameters), withBody(method, body));
  return response.status === 204 ? null : response.json();
}

export const get = (path, parameters) => call("GET", path, undefined, parameters);
export const post = (path, body, parameters) => call("POST", path, body, parameters);

export async function download(method, path, body) {
  const response = await request(address(path), withBody(method, body));
  const [, escaped, plain] = response.headers.get("Content-Disposition").match(/utf-8''(.*)|"(.*)"/);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = plain ?? decodeURIComponent(escaped);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
