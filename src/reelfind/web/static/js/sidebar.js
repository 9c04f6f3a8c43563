// The way around: views, saved and recent searches, and the progress of adding.

import { call, download } from "./api.js";
import { toast } from "./dialogs.js";
import { button, fill, h, icon, leaveField, pickFiles } from "./dom.js";
import { go, isAdding, preferences, refreshSearches, shared, uploadable } from "./shared.js";
import { counted } from "./text.js";

/** @import { IconName } from "./dom.js" */

/**
 * @param {string} hash
 * @param {IconName} name
 * @param {string} label
 * @param {string} [note]
 */
function link(hash, name, label, note) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (event.detail) leaveField();
    go(hash);
  };
  const current = location.hash === hash ? "page" : undefined;
  return h(
    "a",
    { href: hash, onclick, title: label, "aria-current": current },
    icon(name),
    h("span", label),
    note && h("small", note),
  );
}

/** @param {boolean} kept */
function searchLinks(kept) {
  return shared.searches
    .filter((search) => search.kept === kept)
    .map(({ id, kind, name }) => link(`#/search/${id}`, kind === "things" ? "box" : "action", name));
}

async function importSearches() {
  const [file] = await pickFiles(".zip");
  const names = await call("post", "/archive", {}, uploadable(file));
  toast(`Imported ${counted(names.length, "search", "searches")}.`);
  await refreshSearches();
}

function switchTheme() {
  const dark =
    (preferences.get("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  document.documentElement.dataset.theme = dark ? "light" : "dark";
  preferences.set("theme", document.documentElement.dataset.theme);
}

/** @param {() => void} showKeys */
export function startSidebar(showKeys) {
  const sidebar = document.getElementById("sidebar");
  const [views, searches] = [
    h("nav", { "aria-label": "Views" }),
    h("nav.searches", { "aria-label": "Searches" }),
  ];
  const drawViews = () => {
    const { share } = shared.indexing;
    const note = isAdding()
      ? `adding ${Math.floor(100 * share)}%`
      : shared.library.files.toLocaleString("en");
    // Only the note changes while adding, so that a link is not replaced under a click or the focus.
    if (views.dataset.hash === location.hash) return fill(views.querySelector("small"), note);
    views.dataset.hash = location.hash;
    fill(
      views,
      link("#/library", "film", "Library", note),
      link("#/find", "search", "Find a thing"),
      link("#/actions", "action", "Find an action"),
    );
  };
  const drawSearches = () => {
    const state = JSON.stringify([
      location.hash,
      shared.searches.map(({ id, name, kept }) => [id, name, kept]),
    ]);
    if (searches.dataset.state === state) return;
    searches.dataset.state = state;
    const [saved, recent] = [searchLinks(true), searchLinks(false)];
    fill(
      searches,
      h(
        "header",
        h("h2", "Saved"),
        button("Import saved searches", importSearches, { icon: "upload", bare: true }),
        saved.length > 0 &&
          button("Export saved searches", () => download("get", "/archive"), {
            icon: "download",
            bare: true,
          }),
      ),
      saved.length ? saved : h("p", "A search is kept once you name it or judge a hit."),
      recent.length > 0 && [h("header", h("h2", "Recent")), recent],
    );
  };
  fill(
    sidebar,
    h(
      ".brand",
      h("img", { src: "/icon.svg", alt: "" }),
      "reelfind",
      button("Menu", () => sidebar.classList.toggle("open"), { icon: "menu", bare: true }),
    ),
    views,
    searches,
    shared.library.read_only &&
      h("p", "The library is read-only, so your searches and marks are kept in your own data folder."),
    h(
      "footer",
      button("Keys", showKeys, { icon: "keyboard", key: "?", bare: true }),
      button("Light or dark", switchTheme, { icon: "theme", bare: true }),
      h(".spacer"),
      h("a", { href: "/docs", target: "_blank" }, "API"),
    ),
  );
  document.documentElement.dataset.theme = preferences.get("theme") ?? "";
  for (const name of ["address", "library", "indexing"]) shared.addEventListener(name, drawViews);
  for (const name of ["address", "searches"]) shared.addEventListener(name, drawSearches);
  shared.addEventListener("address", () => sidebar.classList.remove("open"));
}
