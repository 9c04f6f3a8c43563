// Changes to the library's list of files: relink, remove, erase.

import { folderPicker, typedPath } from "./adding.js";
import { call } from "./api.js";
import { choice, field, openDialog, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { refreshLibrary } from "./shared.js";
import { counted } from "./text.js";

/** @import { Holder, Removal } from "openapi" */
/** @import { Child, Fields } from "./types.js" */

/**
 * @param {Holder[]} holders
 * @param {Holder} chosen
 */
function folderChoice(holders, chosen) {
  const titles = holders.map(({ path, files }) => [path, `${path} (${counted(files, "file")})`]);
  return choice("folder", Object.fromEntries(titles), chosen.path);
}

/** @param {number} file */
export async function relinkDialog(file) {
  const holders = await call("get", "/files/{file}/folders", { file });
  const moved = holders.findLast(({ missing }) => missing) ?? holders[0];
  const body = [
    field("The folder that has moved", folderChoice(holders, moved)),
    folderPicker("Where it is now", holders.find(({ missing }) => !missing)?.path),
  ];
  /** @param {Fields} fields */
  const submit = async (fields) => {
    const move = { old: fields.folder.value, new: typedPath(fields.path) };
    const { count, left, notes } = await call("post", "/relink", {}, move);
    const rest = left.length
      ? ` Left ${counted(left.length, "file")}, such as ${left[0].file}: ${left[0].reason}.`
      : "";
    toast(`Relinked ${counted(count, "file")}.${rest} ${notes.join(" ")}`, {
      failure: left.length + notes.length > 0,
    });
    await refreshLibrary();
  };
  openDialog({ title: "Relink moved footage", body, confirm: "Relink", submit });
}

/**
 * @param {string} title
 * @param {Child} choosing
 * @param {(fields: Fields) => Removal} removal
 */
function confirmRemoval(title, choosing, removal) {
  const body = [choosing, h("p", "What is removed is no longer searched. No footage is touched.")];
  /** @param {Fields} fields */
  const submit = async (fields) => {
    toast(`Removed ${counted(await call("post", "/removal", {}, removal(fields)), "file")}.`);
    await refreshLibrary();
  };
  openDialog({ title, body, confirm: "Remove", kind: "danger", submit });
}

/**
 * @param {number[]} files
 * @param {string} [what]
 */
export function removeDialog(files, what = counted(files.length, "file")) {
  confirmRemoval(`Remove ${what} from the library?`, null, () => ({ files }));
}

/** @param {number} file */
export async function removeFolderDialog(file) {
  const holders = await call("get", "/files/{file}/folders", { file });
  confirmRemoval(
    "Remove a folder from the library?",
    field("Folder", folderChoice(holders, holders[0])),
    (fields) => ({ folders: [fields.folder.value] }),
  );
}

export function eraseDialog() {
  const body = h("p", "If the earlier footage comes back, it must be indexed again. No file is touched.");
  const submit = () => call("delete", "/replaced").then(refreshLibrary);
  openDialog({ title: "Erase the earlier index?", body, confirm: "Erase", kind: "danger", submit });
}
