// What lists, cards and the player all show of a file: its card or drive, and its unreadable time.

import { h, icon } from "./dom.js";

/** @import { FileView } from "openapi" */

/** @param {FileView} file */
export function volumeTag({ volume }) {
  return volume && h("span.volume", { title: `On ${volume}` }, icon("drive"), h("span", volume));
}

/**
 * @param {FileView} file
 * @param {number} time
 */
export const gapAt = (file, time) => file.unreadable.find(([start, end]) => start <= time && time < end);

/**
 * That time, or the end of the gap that it lies in.
 * @param {FileView} file
 * @param {number} time
 */
export const readableTime = (file, time) => gapAt(file, time)?.[1] ?? time;
