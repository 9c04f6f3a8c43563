// What is said in the open file. It follows the playhead, and a click on a line goes there.

import { call, named } from "./api.js";
import { button, fill, h, pressed } from "./dom.js";
import { clock } from "./text.js";

/** @import { FileView, Track } from "openapi" */

export class Transcript {
  #lines = h("ol");
  #heading = h("header");
  element = h("section.transcript", { hidden: true, "aria-label": "Transcript" }, this.#heading, this.#lines);
  /** @type {FileView} */
  #file = null;
  /** @type {Track} */
  #track = null;
  #time = 0;
  /** @type {HTMLElement} */
  #current = null;

  /** @param {(time: number) => void} seek */
  constructor(seek) {
    this.seek = seek;
  }

  clear() {
    [this.#file, this.#track, this.element.hidden] = [null, null, true];
  }

  /** @param {FileView} file */
  async load(file) {
    this.#file = file;
    // The player says so if the server is away.
    const tracks = await call("get", "/files/{file}/transcript", named(file)).catch(() => {});
    if (!tracks || file !== this.#file) return;
    const spoken = tracks.filter(({ lines }) => lines.length);
    if (spoken.length) this.#show(spoken, spoken[0]);
  }

  /**
   * @param {Track[]} tracks
   * @param {Track} track
   */
  #show(tracks, track) {
    [this.#track, this.element.hidden] = [track, false];
    const several = tracks.filter(({ origin }) => origin === "subtitles").length > 1;
    const tabs = tracks.map((own, index) => {
      const title = own.origin === "speech" ? "Speech" : `Subtitles${several ? ` ${index + 1}` : ""}`;
      return pressed(
        button(title, () => this.#show(tracks, own)),
        own === track,
      );
    });
    fill(this.#heading, tabs, !track.complete && h("small", "Not all of it is indexed yet"));
    /** @param {number} start */
    const go = (start) => getSelection().isCollapsed && this.seek(start);
    fill(
      this.#lines,
      track.lines.map(([start, , text]) =>
        h("li", { onclick: () => go(start) }, h("time", clock(start, 0)), h("span", { dir: "auto" }, text)),
      ),
    );
    this.follow(this.#time);
  }

  /** @param {number} time The end of the frame on screen. */
  follow(time) {
    this.#time = time;
    const index = this.#track?.lines.findLastIndex(([start]) => start < time);
    const line = /** @type {HTMLElement} */ (this.#lines.children[index]);
    if (line === this.#current) return;
    this.#current?.removeAttribute("aria-current");
    this.#current = line;
    line?.setAttribute("aria-current", "true");
    // It stays still under someone who is reading it.
    if (line && !this.#lines.matches(":hover"))
      this.#lines.scrollTop = line.offsetTop - (this.#lines.clientHeight - line.offsetHeight) / 2;
  }
}
