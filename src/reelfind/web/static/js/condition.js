// What is the matter with the library's files: a chip for each kind, which lists them and offers a remedy.

import { call } from "./api.js";
import { eraseDialog, relinkDialog, removeDialog } from "./care.js";
import { openDialog } from "./dialogs.js";
import { button, fill, h, icon, pressed } from "./dom.js";
import { finishIndexing, indexChanges, poll, shared } from "./shared.js";
import { counted, dotted } from "./text.js";

/** @import { Condition, Listing, Shelf } from "openapi" */
/** @import { FileList } from "./files.js" */
/** @import { Child } from "./types.js" */

/** @param {Shelf} shelf */
function volumeRow({ name, files, offline }) {
  const away = offline === files ? "offline" : offline && `${offline.toLocaleString("en")} offline`;
  return h("li", icon("drive"), h("strong", name), h("span.muted", dotted(counted(files, "file"), away)));
}

/**
 * @param {FileList} files
 * @param {AbortSignal} signal
 */
export function conditionBar(files, signal) {
  /** @type {Condition} */
  let found = { volumes: [], concerns: [] };
  const [chips, advice] = [h(".chips", { role: "group", "aria-label": "States" }), h(".advice")];
  /** @type {Partial<Record<Listing["kind"], [string, () => unknown]>>} */
  const remedies = {
    unfinished: ["Finish indexing", finishIndexing],
    offline: ["Relink", async () => relinkDialog((await files.numbers())[0])],
    changed: ["Index the changes", indexChanges],
    skipped: ["Remove them", async () => removeDialog(await files.numbers())],
    replaced: ["Erase the earlier index", eraseDialog],
  };
  /** @param {FileList["kind"]} kind */
  const show = (kind) => {
    files.kind = kind;
    files.reload(true);
    draw();
  };
  /** @type {(kind: FileList["kind"], title: string, count?: number) => Child} */
  const chip = (kind, title, count) => {
    const element = button(title, () => show(kind), { kind });
    element.dataset.count = count?.toLocaleString("en") ?? "";
    return pressed(element, kind === files.kind);
  };
  const showVolumes = () =>
    openDialog({ title: "Cards and drives", body: h("ul.volumes", found.volumes.map(volumeRow)) });
  const drives = button("Cards and drives", showVolumes, { icon: "drive", bare: true });

  /** @returns {void} */
  function draw() {
    const { concerns, volumes } = found;
    const chosen = concerns.find(({ kind }) => kind === files.kind);
    if (!chosen && files.kind !== "all") return show("all");
    drives.hidden = !volumes.length;
    const each = concerns.map(({ kind, title, count }) => chip(kind, title, count));
    fill(chips, each.length > 0 && [chip("all", "All"), each]);
    const remedy = remedies[chosen?.kind];
    fill(advice, chosen && [h("span.muted", chosen.meaning), remedy && button(...remedy)]);
  }

  const ask = poll(async () => {
    const [before, now] = [JSON.stringify(found), await call("get", "/status")];
    if (JSON.stringify(now) === before) return;
    found = now;
    draw();
    files.reload();
  }, signal);
  shared.addEventListener("library", ask, { signal });
  draw();
  ask();
  return { element: h(".condition", chips, advice), drives };
}
