// Plays what a browser cannot: the server transcodes a second or a few at a time, just ahead of the playhead,
// and each piece is placed at its own time, so that the video element's clock is the file's.
//
// Asked for a time that it lacks, a browser shows a frame nearby, and it reports small holes as filled.
// So the buffer only ever holds one unbroken run, and the player seeks only within it.

import { mediaAddress, request } from "./api.js";
import { clamp } from "./dom.js";
import { gapAt } from "./footage.js";

/** @import { FileView, Playable } from "openapi" */

const MOST_UNITS = 5;
const SLACK = 0.0005;

/**
 * `wanted()` is the time to show. `arrived()` hears of each piece, and `fail(message)` that one cannot be had.
 * @typedef {{wanted: () => number, arrived: () => void, fail: (message: string) => void}} Audience
 */

export class Pieces {
  #source = new (window.MediaSource ?? window.ManagedMediaSource)();
  /** @type {SourceBuffer} */
  #buffer = null;
  /** @type {{first: number, last: number, controller: AbortController}} */
  #fetching = null;
  /** The units from `first` up to `last`. The buffer began at `opening`, before the browser evicted any. */
  #run = { first: 0, last: 0, opening: Infinity };
  /** @type {Set<number>} The units for which the server has no pictures. */
  #empty = new Set();

  /**
   * @param {HTMLVideoElement} video
   * @param {FileView} file
   * @param {Playable} playable
   * @param {Audience} audience
   * @param {AbortSignal} signal
   */
  constructor(video, file, playable, audience, signal) {
    this.video = video;
    this.file = file;
    this.phase = playable.phase;
    this.audience = audience;
    this.signal = signal;
    /** Pieces are whole numbers of units, and a unit is a whole number of frames. */
    this.unit = Math.min(Math.max(Math.round(file.rate), 1) / file.rate, playable.longest_piece / MOST_UNITS);
    this.units = Math.max(Math.ceil((file.duration - this.phase) / this.unit - 0.01), 1);
    const opened = () => {
      URL.revokeObjectURL(video.src);
      this.#buffer = this.#source.addSourceBuffer(playable.piece_type);
      this.#source.duration = file.duration;
      this.pump();
    };
    this.#source.addEventListener("sourceopen", opened, { once: true, signal });
    for (const name of ["seeking", "timeupdate", "waiting", "play"])
      video.addEventListener(name, () => this.pump(), { signal });
    signal.addEventListener("abort", () => this.#fetching?.controller.abort());
    video.disableRemotePlayback = true;
    video.src = URL.createObjectURL(this.#source);
  }

  /** @param {number} unit */
  #startOf(unit) {
    return unit && this.phase + unit * this.unit;
  }

  /** @param {number} time */
  #unitAt(time) {
    return clamp(Math.floor((time - this.phase) / this.unit), 0, this.units - 1);
  }

  /** @param {number} time */
  #evicted(time) {
    const { buffered } = this.#buffer;
    return buffered.length > 0 && buffered.start(0) > Math.max(this.#run.opening, time);
  }

  /** @param {number} time */
  holds(time) {
    const unit = this.#unitAt(time);
    return this.#run.first <= unit && unit < this.#run.last && !this.#empty.has(unit) && !this.#evicted(time);
  }

  async pump() {
    if (!this.#buffer || this.signal.aborted) return;
    const time = this.audience.wanted();
    const now = this.#unitAt(time);
    if (this.#fetching) {
      const { first, last, controller } = this.#fetching;
      // The server finishes what it has begun, so while scrubbing the short pieces are waited for.
      if (last - first > 1 && (now < this.#run.first || now >= last)) controller.abort();
      return;
    }
    if (this.#empty.has(now) && !gapAt(this.file, time))
      return this.audience.fail("This part of the file cannot be played.");
    const anew = now < this.#run.first || now > this.#run.last || this.#evicted(time);
    const first = anew ? now : this.#run.last;
    if (first === this.units) return this.#source.readyState === "open" && this.#source.endOfStream();
    if (first - now > (this.video.paused ? 2 : 6 * this.video.playbackRate)) return;
    // The first piece is the shortest, so that the picture comes soon.
    const last = Math.min(first + clamp(first - now, 1, MOST_UNITS), this.units);
    this.#fetching = { first, last, controller: new AbortController() };
    try {
      if (anew) await this.#restart(first);
      await this.#append(first, last, this.#fetching.controller.signal);
      this.#run.last = last;
    } catch (error) {
      if (this.signal.aborted) return;
      const { name, message } = /** @type {Error} */ (error);
      if (name !== "AbortError") return this.audience.fail(message);
    } finally {
      this.#fetching = null;
    }
    if (this.signal.aborted) return;
    this.audience.arrived();
    this.pump();
  }

  /** @param {() => void} change */
  #update(change) {
    return new Promise((resolve) => {
      this.#buffer.addEventListener("updateend", resolve, { once: true });
      change();
    });
  }

  /** @param {number} first */
  async #restart(first) {
    this.#run = { first, last: first, opening: Infinity };
    if (this.#buffer.buffered.length) await this.#update(() => this.#buffer.remove(0, Infinity));
  }

  /**
   * @param {number} first
   * @param {number} last
   * @param {AbortSignal} signal
   */
  async #append(first, last, signal) {
    const [start, end] = [first, last].map((unit) => Number(this.#startOf(unit).toFixed(6)));
    const response = await request(mediaAddress(this.file, "piece", { start, end }), { signal });
    const bytes = await response.arrayBuffer();
    if (!bytes.byteLength) {
      for (let unit = first; unit < last; unit++) this.#empty.add(unit);
      return;
    }
    const [from, to] = ["Start", "End"].map((name) => Number(response.headers.get(`Piece-${name}`)));
    const buffer = this.#buffer;
    buffer.timestampOffset = from;
    // The window trims the sound, whose frames overhang the piece.
    buffer.appendWindowEnd = Infinity;
    buffer.appendWindowStart = Math.max(from - SLACK, 0);
    buffer.appendWindowEnd = to + SLACK;
    await this.#update(() => buffer.appendBuffer(bytes));
    if (buffer.buffered.length) this.#run.opening = Math.min(this.#run.opening, buffer.buffered.start(0));
  }
}
