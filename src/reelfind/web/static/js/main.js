// Start the app, and show the view that the address names.

import { actionsView } from "./actions.js";
import { ApiError, call, signIn } from "./api.js";
import { toast } from "./dialogs.js";
import { button, emptyState, fill, h, prose } from "./dom.js";
import { findView } from "./find.js";
import { listenForKeys, showKeys } from "./keys.js";
import { libraryView } from "./library.js";
import { suggestProvenance } from "./options.js";
import { allStored } from "./outbox.js";
import { Search } from "./search.js";
import { followIndexing, go, refreshLibrary, refreshSearches, shared } from "./shared.js";
import { startSidebar } from "./sidebar.js";

/** @import { Given, KeyGroups, View } from "./types.js" */

/** @type {View} */
let view = {};
/** Aborted when the view goes. */
let lifetime = new AbortController();

/**
 * @param {AbortSignal} signal
 * @param {Given} given
 * @returns {Promise<View>}
 */
async function makeView(signal, given) {
  const [, name, id] = location.hash.split("/");
  if (name === "search") {
    await allStored();
    const search = await Search.open(Number(id) || 0);
    if (signal.aborted) return {};
    return (search.query.kind === "things" ? findView : actionsView)(search, signal);
  }
  if (name === "actions") return actionsView(Search.blank("actions"), signal, given);
  if (name === "find") return findView(Search.blank("things"), signal, given);
  return libraryView(signal);
}

/**
 * @param {unknown} error
 * @returns {View}
 */
function failureView(error) {
  if (!(error instanceof ApiError)) throw error;
  const retry = button("Try again", () => location.reload());
  return { element: emptyState("close", "This cannot be shown", prose(error.message), retry) };
}

/** @param {Given} [given] */
async function route(given) {
  lifetime.abort();
  lifetime = new AbortController();
  const { signal } = lifetime;
  view = {};
  shared.dispatchEvent(new Event("address"));
  const made = await makeView(signal, given).catch(failureView);
  if (signal.aborted) return;
  view = made;
  fill(document.getElementById("view"), view.element);
  view.shown?.();
}

const searchField = () =>
  /** @type {HTMLInputElement} */ (document.querySelector("#view input[type=search]"));

/** @returns {KeyGroups} */
const keyGroups = () => ({
  ...view.keys,
  Anywhere: [
    [["g l"], "Library", () => go("#/library")],
    [["g f"], "Find a thing", () => go("#/find")],
    [["g a"], "Find an action", () => go("#/actions")],
    [["/"], "Type in the search field", () => searchField()?.select()],
    [["?"], "These keys", () => showKeys(keyGroups())],
  ],
});

/**
 * @param {Event} event
 * @param {FileList} files
 */
function takeFiles(event, files) {
  if (!files.length || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  const tables = shared.rules.table_suffixes.some((suffix) => files[0].name.toLowerCase().endsWith(suffix));
  const take = tables ? view.takeTables : view.takePictures;
  if (take) take([...files]);
  else go(tables ? "#/actions" : "#/find", { files: [...files] });
}

function listenForFiles() {
  /** @param {boolean} on */
  const dropping = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("paste", (event) => takeFiles(event, event.clipboardData.files));
  addEventListener("dragover", (event) => {
    event.preventDefault();
    dropping(event.dataTransfer.types.includes("Files"));
  });
  addEventListener("dragleave", () => dropping(false));
  addEventListener("drop", (event) => {
    event.preventDefault();
    dropping(false);
    takeFiles(event, event.dataTransfer.files);
  });
}

// Whatever the server refuses is told to the user, wherever the request came from.
addEventListener("unhandledrejection", (event) => {
  const expected = event.reason instanceof ApiError;
  if (expected) toast(event.reason.message, { failure: true });
  if (expected || event.reason?.name === "AbortError") event.preventDefault();
});

try {
  await signIn();
  [shared.rules] = await Promise.all([call("get", "/rules"), refreshLibrary()]);
  if (!location.hash) history.replaceState(null, "", shared.library.files ? "#/find" : "#/library");
  startSidebar(() => showKeys(keyGroups()));
  listenForKeys(keyGroups);
  listenForFiles();
  suggestProvenance();
  addEventListener("popstate", () => route());
  shared.addEventListener("go", (event) => route(/** @type {CustomEvent<Given>} */ (event).detail));
  // The command line may have been at work meanwhile.
  addEventListener("focus", () => Promise.all([followIndexing(), refreshSearches()]));
  route();
  refreshSearches();
  followIndexing();
} catch (error) {
  fill(document.getElementById("view"), h("section.pane", failureView(error).element));
}
