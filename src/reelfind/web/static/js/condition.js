// The library's cards and drives, and the files that are offline, changed, replaced or damaged.

import { call } from "./api.js";
import { openDialog } from "./dialogs.js";
import { button, fill, h, icon, prose } from "./dom.js";
import { followIndexing, refreshLibrary } from "./shared.js";
import { counted, dotted } from "./text.js";

/** @import { Listing, Shelf } from "openapi" */
/** @import { Child } from "./types.js" */

/** Each file is taken with the regions, parts and rate that it was added with. */
export const indexChanges = async () => followIndexing(await call("post", "/indexing", {}, { paths: [] }));

function eraseDialog() {
  const body = h("p", "If the earlier footage comes back, it must be indexed again. No file is touched.");
  const submit = () => call("delete", "/replaced").then(refreshLibrary);
  openDialog({ title: "Erase the earlier index?", body, confirm: "Erase", kind: "danger", submit });
}

/**
 * @param {string} title
 * @param {Listing} listing
 * @param {string} meaning
 * @param {Child} [remedy]
 */
function section(title, { count, first }, meaning, remedy) {
  const more = count > first.length && h("li.muted", `and ${counted(count - first.length, "other")}`);
  const files = h(
    "ul",
    first.map((path) => h("li", path)),
    more,
  );
  const heading = h("h3", title, " ", h("span.muted", count.toLocaleString("en")));
  return count > 0 && h("section", h("header", heading, remedy), h("p.muted", meaning), files);
}

/** @param {Shelf} shelf */
function volumeRow({ name, files, offline }) {
  const away = offline === files ? "offline" : offline && `${offline.toLocaleString("en")} offline`;
  return h("li", icon("drive"), h("strong", name), h("span.muted", dotted(counted(files, "file"), away)));
}

export async function conditionDialog() {
  const body = h(".condition", h("p.muted", "Asking the drives…"));
  const dialog = openDialog({ title: "Drives and changes", body });
  /** @type {(label: string, action: () => unknown) => Child} */
  const remedy = (label, action) =>
    button(label, () => {
      dialog.close();
      action();
    });
  const found = await call("get", "/status").catch((error) => {
    fill(body, h("p", prose(error.message)));
  });
  if (!found) return;
  const { volumes, offline, changed, replaced, unreadable } = found;
  const problems = [
    section(
      "Changed",
      changed,
      "Searches show what they held when they were indexed.",
      remedy("Index the changes", indexChanges),
    ),
    section(
      "Replaced",
      replaced,
      "The index of what they held before is kept, and not searched.",
      remedy("Erase the earlier index", eraseDialog),
    ),
    section("Unreadable in part", unreadable, "The player's timeline shows the time that is not searched."),
    section("Offline", offline, "They are searched, but cannot be played."),
  ];
  fill(
    body,
    volumes.length > 0 && h("section", h("h3", "Cards and drives"), h("ul.volumes", volumes.map(volumeRow))),
    problems.some(Boolean) ? problems : h("p", "Every indexed file is there, and is as it was indexed."),
  );
}
