// Plays what a browser cannot: the server transcodes a second or a few at a time, just ahead of the playhead,
// and each piece is placed at its own time, so that the video element's clock is the file's.

import { mediaAddress, request } from "./api.js";
import { clamp } from "./dom.js";
import { gapAt, readableTime } from "./footage.js";

/** @import { FileView, Playable } from "openapi" */

const MOST_UNITS = 5;
const SLACK = 0.0005;

export class Pieces {
  #source = new (window.MediaSource ?? window.ManagedMediaSource)();
  /** @type {SourceBuffer} */
  #buffer = null;
  /** @type {{first: number, last: number, controller: AbortController}} */
  #fetching = null;
  #reachedEnd = false;
  #fruitless = -1;

  /**
   * `wanted()` is the time to show; `fail(message)` is called if that cannot be done.
   * @param {HTMLVideoElement} video
   * @param {FileView} file
   * @param {Playable} playable
   * @param {() => number} wanted
   * @param {(message: string) => void} fail
   * @param {AbortSignal} signal
   */
  constructor(video, file, playable, wanted, fail, signal) {
    this.video = video;
    this.file = file;
    this.phase = playable.phase;
    this.wanted = wanted;
    this.fail = fail;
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

  /** @param {number} unit */
  #has(unit) {
    let [start, end] = [this.#startOf(unit), Math.min(this.#startOf(unit + 1), this.file.duration)];
    start = readableTime(this.file, start + SLACK);
    end = gapAt(this.file, end - SLACK)?.[0] ?? end;
    if (end <= start + SLACK) return true;
    const { buffered } = this.#buffer;
    const margin = (end - start) / 4;
    /** @param {number} index */
    const covers = (index) => buffered.start(index) <= start + margin && buffered.end(index) >= end - margin;
    return (
      [...Array(buffered.length).keys()].some(covers) ||
      (unit === this.units - 1 &&
        this.#reachedEnd &&
        buffered.length > 0 &&
        buffered.end(buffered.length - 1) > start - margin)
    );
  }

  async pump() {
    if (!this.#buffer || this.signal.aborted) return;
    const now = clamp(Math.floor((this.wanted() - this.phase) / this.unit), 0, this.units - 1);
    let first = now;
    while (first < this.units && this.#has(first)) first++;
    if (this.#fetching) {
      const useless = first === now && (now < this.#fetching.first || now >= this.#fetching.last);
      // The server finishes what it has begun, so while scrubbing the short pieces are waited for.
      if (useless && this.#fetching.last - this.#fetching.first > 1) this.#fetching.controller.abort();
      return;
    }
    if (first === this.units) return this.#source.readyState === "open" && this.#source.endOfStream();
    if (first - now > (this.video.paused ? 1 : 6 * this.video.playbackRate)) return;
    if (first === this.#fruitless)
      return first === now && this.fail("This part of the file cannot be played.");
    // The first piece is the shortest, so that the picture comes soon.
    let last = first + 1;
    while (last < this.units && last - first < Math.min(first - now, MOST_UNITS) && !this.#has(last)) last++;
    this.#fetching = { first, last, controller: new AbortController() };
    try {
      await this.#append(first, last, this.#fetching.controller.signal);
      this.#reachedEnd ||= last === this.units;
      if (!this.#has(first)) this.#fruitless = first;
    } catch (error) {
      if (this.signal.aborted) return;
      const { name, message } = /** @type {Error} */ (error);
      if (name !== "AbortError") return this.fail(message);
    } finally {
      this.#fetching = null;
    }
    this.pump();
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
    if (!bytes.byteLength) return;
    const [from, to] = ["Start", "End"].map((name) => Number(response.headers.get(`Piece-${name}`)));
    const buffer = this.#buffer;
    buffer.timestampOffset = from;
    // The window trims the sound, whose frames overhang the piece.
    buffer.appendWindowEnd = Infinity;
    buffer.appendWindowStart = Math.max(from - SLACK, 0);
    buffer.appendWindowEnd = to + SLACK;
    await new Promise((resolve) => {
      buffer.addEventListener("updateend", resolve, { once: true });
      buffer.appendBuffer(bytes);
    });
  }
}
