// The library: its files and their states, adding more, and watching any of them.

import { addDialog, folderPicker, progressPanel } from "./adding.js";
import { call, mediaAddress, named } from "./api.js";
import { conditionDialog, indexChanges } from "./condition.js";
import { field, openDialog, toast } from "./dialogs.js";
import { button, emptyState, fill, h, pressed } from "./dom.js";
import { FileList } from "./files.js";
import { frameButton, takeFrame } from "./find.js";
import { Player } from "./player.js";
import { go, isAdding, refreshLibrary, shared } from "./shared.js";
import { clock, counted, dotted, folderOf, length, size } from "./text.js";

/** @import { FileView } from "openapi" */
/** @import { Fields, KeyGroups, View } from "./types.js" */

const MOMENTS = 16;

/**
 * @param {FileView} file
 * @param {() => Promise<void>} done
 */
function relinkDialog(file, done) {
  const body = [
    field("The folder that has moved", h("input", { name: "old", required: true, value: folderOf(file) })),
    folderPicker("Where it is now"),
  ];
  /** @param {Fields} fields */
  const submit = async (fields) => {
    const { count, left, notes } = await call(
      "post",
      "/relink",
      {},
      { old: fields.old.value, new: fields.path.value },
    );
    const rest = left.length
      ? ` Left ${counted(left.length, "file")}, such as ${left[0].file}: ${left[0].reason}.`
      : "";
    toast(`Relinked ${counted(count, "file")}.${rest} ${notes.join(" ")}`, {
      failure: left.length + notes.length > 0,
    });
    await done();
  };
  openDialog({ title: "Relink moved footage", body, confirm: "Relink", submit });
}

/**
 * @param {FileView} file
 * @param {() => Promise<void>} done
 */
function removeDialog(file, done) {
  const body = h("p", `${file.name} will no longer be searched. The file itself is not touched.`);
  const submit = () => call("delete", "/files/{file}", named(file)).then(done);
  openDialog({ title: "Remove from the library?", body, confirm: "Remove", kind: "danger", submit });
}

/**
 * Thumbnails at even steps through a file, to jump by.
 * @param {FileView} file
 * @param {(time: number) => void} seek
 */
function moments(file, seek) {
  const count = Math.min(Math.ceil(file.duration / 8) * 4, MOMENTS);
  return Array.from({ length: count }, (_, index) => {
    const time = ((index + 0.5) * file.duration) / count;
    const src = mediaAddress(file, "thumbnail", { time });
    const image = h("img", { src, alt: "", loading: "lazy", onerror: () => image.remove() });
    return h(".thumb", { onclick: () => seek(time) }, image, h("span.length", clock(time, 0)));
  });
}

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function libraryView(signal) {
  const findFrame = async () => player.file && go("#/find", await takeFrame(player));
  const markAction = () => player.file?.rate && go("#/actions", { file: player.file, time: player.time });
  const [remarks, care, storyboard] = [h(".remarks"), h(".verdict"), h(".storyboard")];
  const player = new Player(signal, {
    hint: "Choose a file to watch it, and pause on a thing to search for it.",
    tools: frameButton("Find this", findFrame),
    below: [remarks, care, storyboard],
    timeline: { lanes: 0 },
  });
  const changed = () => {
    player.close();
    return refreshLibrary();
  };
  /** @param {FileView} file */
  const choose = (file) => {
    if (file.state === "skipped") return player.close();
    player.open(file);
    fill(storyboard, file.rate && moments(file, (time) => player.seek(time)));
    drawCare(file);
  };
  /** @param {FileView} file */
  const drawCare = (file) => {
    fill(
      remarks,
      file.remarks.map((remark) => h("p", remark)),
    );
    fill(
      care,
      file.rate && button("Mark an action", markAction, { icon: "action", key: "I" }),
      h(".spacer"),
      file.state === "offline" && button("Relink", () => relinkDialog(file, changed), { icon: "folder" }),
      file.state === "changed" && button("Index the changes", indexChanges, { icon: "refine" }),
      button("Remove", () => removeDialog(file, changed), { icon: "trash" }),
    );
  };
  const onlySkipped = button("Skipped", () => {
    files.kind = files.kind === "all" ? "skipped" : "all";
    pressed(onlySkipped, files.kind === "skipped");
    files.reload(true);
  });
  const files = new FileList({ kind: "all", choose, tools: onlySkipped }, signal);
  player.addEventListener("described", (event) => {
    const file = /** @type {CustomEvent<FileView>} */ (event).detail;
    drawCare(file);
    if (file.state !== player.file.state) files.reload();
  });
  // What has been indexed anew is other footage than the player has open.
  shared.addEventListener("library", () => player.file?.state === "changed" && player.close(), { signal });
  const condition = button("Drives and changes", conditionDialog, { icon: "drive" });
  const totals = h("span.muted.totals");
  const add = () => button("Add footage", addDialog, { icon: "plus", key: "N", kind: "primary" });
  const welcome = emptyState(
    "film",
    "Start with your footage",
    "Add a folder of videos or pictures. It is indexed once, on this computer, and can then be searched in about a second.",
    add(),
  );
  const addMore = add();
  const header = h("header.toolbar", h("h1", "Library"), totals, condition, addMore);
  const element = h(
    ".split.browsing",
    h("section.pane", header, progressPanel(signal), welcome, files.element),
    player.element,
  );
  const draw = () => {
    const { files: count, skipped, seconds, bytes, path, channels } = shared.library;
    const empty = !count && !skipped && !isAdding();
    totals.textContent = count
      ? dotted(counted(count, "file"), seconds && length(seconds), `index ${size(bytes)}`)
      : "";
    totals.title = dotted(path, channels.join(", "));
    [welcome.hidden, files.element.hidden, addMore.hidden] = [!empty, empty, empty];
    condition.hidden = !count;
    onlySkipped.hidden = !skipped && files.kind === "all";
    onlySkipped.dataset.count = String(skipped);
    element.classList.toggle("alone", empty);
  };
  for (const name of ["library", "indexing"]) shared.addEventListener(name, draw, { signal });
  draw();
  document.title = "Library · reelfind";
  /** @type {KeyGroups} */
  const keys = {
    Library: [
      [["n"], "Add footage", addDialog],
      ...files.keys,
      [["f"], "Find what is in this frame", findFrame],
      [["i"], "Mark an action in this file", markAction],
    ],
    Player: player.keys,
  };
  return { element, keys };
}
