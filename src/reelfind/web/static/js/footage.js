// What lists, cards and the player all need of a file: its card or drive, its unreadable time, and its frames.

import { call, named } from "./api.js";
import { h, icon } from "./dom.js";
import { clock, stem } from "./text.js";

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

/**
 * Store a frame as a picture to search with.
 * @param {FileView} file
 * @param {number} time
 */
export async function frameOf(file, time) {
  const name = file.rate ? `${stem(file.name)} at ${clock(time, 0)}` : stem(file.name);
  const { digest } = await call("post", "/files/{file}/picture", { ...named(file), time });
  return { name, digest };
}
