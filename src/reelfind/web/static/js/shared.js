// What every view knows: the library's totals, its searches, and how adding footage is going.

import { ApiError, get, post } from "./api.js";
import { size } from "./text.js";

export const shared = Object.assign(new EventTarget(), {
  library: null,
  searches: [],
  indexing: { state: "idle" },
});

const announce = (name) => shared.dispatchEvent(new Event(name));

export const isAdding = () => ["running", "cancelling"].includes(shared.indexing.state);

export async function refreshLibrary() {
  const [before, now] = [shared.library, await get("/library")];
  shared.library = now;
  if (now.generation !== before?.generation) announce("library");
}

export async function refreshSearches() {
  shared.searches = await get("/searches");
  announce("searches");
}

let timer;
let refreshed = 0;

/** Keeps asking while footage is being added, also after a request has failed. */
export async function followIndexing(status) {
  try {
    shared.indexing = status ?? (await get("/indexing"));
    announce("indexing");
    if (!isAdding() || Date.now() - refreshed > 2000) {
      refreshed = Date.now();
      await refreshLibrary();
    }
  } finally {
    clearTimeout(timer);
    if (isAdding()) timer = setTimeout(followIndexing, 400);
  }
}

export function upload(path, file, parameters) {
  const limit = shared.library.largest_upload;
  if (file.size > limit)
    throw new ApiError(`${file.name} has ${size(file.size)}; the limit is ${size(limit)}.`, 413);
  if (!file.size) throw new ApiError(`${file.name} is empty.`, 400);
  return post(path, file, parameters);
}

/** Change the address for the view that is already showing. */
export function showAddress(hash, push) {
  history[push ? "pushState" : "replaceState"](null, "", hash);
  announce("address");
}

/** Go to another view, and hand it something to start with. */
export function go(hash, given) {
  history.pushState(null, "", hash);
  shared.dispatchEvent(new CustomEvent("go", { detail: given }));
}

export const preferences = {
  get: (name) => JSON.parse(localStorage.getItem(`reelfind.${name}`)),
  set: (name, value) => localStorage.setItem(`reelfind.${name}`, JSON.stringify(value)),
};
