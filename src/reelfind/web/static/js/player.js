// The player: a picture with a hit's box, transport controls, and the file's timeline.

import { call, mediaAddress, named } from "./api.js";
import { button, clamp, emptyState, fill, h, icon, placeBox, setStyle } from "./dom.js";
import { gapAt, volumeTag } from "./footage.js";
import { Pieces } from "./pieces.js";
import { preferences } from "./shared.js";
import { clock, describeFile } from "./text.js";
import { Timecode } from "./timecode.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

/** @import { FileView, Playable } from "openapi" */
/** @import { Audience } from "./pieces.js" */
/** @import { TimelineOptions } from "./timeline.js" */
/** @import { Binding, Child, Item } from "./types.js" */

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
/** Seeking aims just inside a frame, since times that went through a table may be just before it. */
const NUDGE = 0.002;
const BOX_SECONDS = 0.5;
const HURRY_MS = 150;

/**
 * `tools` go beside the controls, and `below` under the timeline.
 * @typedef {{hint: string, tools?: Child, below?: Child, timeline?: TimelineOptions}} PlayerOptions
 */

/**
 * Fires "open" when the file changes, "region" when its region does, and "described" with the file as the
 * server has just found it.
 */
export class Player extends EventTarget {
  /** @type {FileView} */
  file = null;
  /** @type {string} The part of the picture that is being looked at, in a file that is indexed by region. */
  region = null;
  /** @type {Pieces} */
  pieces = null;
  /** @type {Playable} */
  #playable = null;
  /** @type {Item} */
  #hit = null;
  /** @type {number} */
  #until = null;
  /** The time that was asked for, until the video has been sent there. */
  #wanted = 0;
  #opened = -Infinity;
  #speed = 1;
  #playing = false;
  #loading = new AbortController();
  #frameRequest = 0;
  #hint;
  #vacancy;
  #timecode = new Timecode(this);
  #transcript = new Transcript((time) => this.seek(time));

  /**
   * @param {AbortSignal} signal
   * @param {PlayerOptions} options
   */
  constructor(signal, { hint, tools, below, timeline = {} }) {
    super();
    this.#hint = emptyState("play", "Nothing is open", hint);
    this.#vacancy = h(".vacancy", this.#hint);
    this.timeline = new Timeline({ ...timeline, seek: (time) => this.seek(time) }, signal);
    this.video = h("video", { playsInline: true, preload: "auto", muted: preferences.get("muted") ?? false });
    this.poster = h("img", { alt: "" });
    for (const name of ["load", "error"])
      this.poster.addEventListener(name, () => this.poster.toggleAttribute("hidden", name === "error"));
    this.poster.addEventListener("error", () => {
      if (!this.file?.rate && this.element.dataset.state === "ready")
        this.#fail("The picture could not be read just now.");
    });
    this.box = h(".box", { hidden: true });
    this.area = h(".area", { hidden: true });
    this.notice = h("p.notice");
    this.gap = h("p.gap");
    this.frame = h(".frame", { onclick: () => this.toggle() }, this.poster, this.video, this.area, this.box);
    this.heading = h("header");
    this.readout = h("output.time", { "aria-live": "off" });
    this.total = h("span.total");
    this.playButton = button("Play or pause", () => this.toggle(), {
      icon: "play",
      key: "Space",
      bare: true,
    });
    this.speedButton = button(
      "Speed",
      () => this.setSpeed(SPEEDS[(SPEEDS.indexOf(this.#speed) + 1) % SPEEDS.length]),
      { key: "S", bare: true, kind: "speed" },
    );
    this.soundButton = button("Sound", () => this.toggleSound(), { icon: "sound", key: "M", bare: true });
    const transport = h(
      ".transport",
      button("Previous frame", () => this.step(-1), { icon: "back", key: ",", bare: true }),
      this.playButton,
      button("Next frame", () => this.step(1), { icon: "forward", key: ".", bare: true }),
      this.readout,
      this.total,
      this.#timecode.element,
      this.speedButton,
      this.soundButton,
    );
    this.element = h(
      "section.player",
      { "aria-label": "Player" },
      this.#vacancy,
      this.heading,
      h(".stage", this.frame, this.gap, this.notice, h(".spinner")),
      h(".controls", transport, h(".spacer"), tools),
      this.timeline.element,
      below,
      this.#transcript.element,
    );
    this.#setState("empty");
    this.setSpeed(1);
    for (const name of ["loadeddata", "seeked", "waiting", "playing", "ended"])
      this.video.addEventListener(name, () => this.#settle(name));
    this.video.addEventListener("loadedmetadata", () => this.#follow());
    this.video.addEventListener("error", () => this.#recover());
    // Firefox stops decoding what nobody sees, and may start again at a later frame.
    document.addEventListener("visibilitychange", () => document.hidden || this.#playing || this.step(0), {
      signal,
    });
    signal.addEventListener("abort", () => this.#unload());
  }

  /** The start of the frame on screen. */
  get time() {
    if (!this.file?.rate) return 0;
    const [half, time] = [0.5 / this.file.rate, this.#wanted ?? this.video.currentTime];
    return this.snapped(Math.min(time + 1e-5, this.file.duration - half) - half);
  }

  /**
   * The nearest time at which a frame starts.
   * @param {number} time
   */
  snapped(time) {
    const [{ rate, duration }, phase] = [this.file, this.#playable?.phase ?? 0];
    return Math.min(phase + Math.max(Math.round((time - phase) * rate), 0) / rate, duration);
  }

  /** A moment safely inside the frame on screen. */
  get exactTime() {
    return this.file?.rate ? this.time + this.#nudge : 0;
  }

  get #nudge() {
    return Math.min(NUDGE, 0.4 / this.file.rate);
  }

  /** The end of the frame on screen, as an out point must be. */
  get outTime() {
    return Math.min(this.time + 1 / this.file.rate, this.file.duration);
  }

  /** @returns {Binding[]} */
  get keys() {
    return [
      [["Space", "k"], "Play or pause", () => this.toggle()],
      [[",", "."], "One frame back or on", (key) => this.step(key === "," ? -1 : 1)],
      [["<", ">"], "One second", (key) => this.step((key === "<" ? -1 : 1) * Math.ceil(this.file?.rate))],
      [["j", "l"], "Five seconds", (key) => this.seek(this.time + (key === "j" ? -5 : 5))],
      [
        ["s", "Shift+s"],
        "Faster, slower",
        (key) => this.setSpeed(SPEEDS[SPEEDS.indexOf(this.#speed) + (key === "s" ? 1 : -1)] ?? this.#speed),
      ],
      [["+", "=", "-"], "Zoom the timeline", (key) => this.timeline.zoom(key === "-" ? 2 : 0.5)],
      [["m"], "Sound on or off", () => this.toggleSound()],
    ];
  }

  /**
   * Show a file at a time. With `play`, it plays from there, and stops at `until`.
   * @param {FileView} file
   * @param {{time?: number, play?: boolean, until?: number, hit?: Item}} [options]
   */
  async open(file, { time = 0, play = false, until = null, hit = null } = {}) {
    const same = file.id === this.file?.id && file.version === this.file.version;
    this.file = file;
    if (!same) this.#prepare(file, time);
    this.showRegion(hit?.region ?? this.region);
    this.showHit(hit);
    this.seek(time);
    this.timeline.reveal(hit ?? { start: time, end: time });
    this.#until = until;
    this.#setPlaying(play && Boolean(file.rate));
    if (same) return;
    this.dispatchEvent(new Event("open"));
    await this.#connect();
  }

  /** After a failure: the server or the drive may be back. */
  retry() {
    if (this.element.dataset.state !== "failed") return;
    this.#unload();
    this.#setState("loading");
    this.#connect();
  }

  async #connect() {
    const { file } = this;
    const { signal } = this.#loading;
    // With an arrow key held down, only the file at which it stops is loaded.
    const hurried = performance.now() - this.#opened < HURRY_MS;
    this.#opened = performance.now();
    if (hurried) await new Promise((resolve) => setTimeout(resolve, HURRY_MS));
    if (signal.aborted) return;
    if (file.rate) this.#transcript.load(file);
    const playable = await call("get", "/files/{file}", named(file)).catch((error) => {
      if (!signal.aborted) this.#fail(error.message);
    });
    if (signal.aborted || !playable) return;
    this.#playable = playable;
    this.dispatchEvent(new CustomEvent("described", { detail: playable.file }));
    if (playable.problem) this.#fail(playable.problem);
    else if (file.rate) this.#load(playable.native);
    else this.#showStill();
  }

  /**
   * Take news of the open file. One that has come back is played again.
   * @param {FileView} file
   */
  update(file) {
    const moved = file.state !== this.file.state || file.path !== this.file.path;
    this.file = file;
    if (moved) this.retry();
  }

  /** @param {Child} [instead] */
  close(instead = this.#hint) {
    fill(this.#vacancy, instead);
    this.#unload();
    this.file = null;
    this.#setState("empty");
  }

  /** @param {Item} hit */
  showHit(hit) {
    this.#hit = hit;
    if (hit?.box) placeBox(this.box, hit.box);
    this.#draw();
  }

  /** @param {string} region */
  showRegion(region) {
    const area = this.file?.regions?.[region];
    this.area.hidden = !area;
    if (area) placeBox(this.area, area);
    this.region = area ? region : null;
    this.dispatchEvent(new Event("region"));
  }

  /** @param {number} time */
  seek(time) {
    this.retry();
    if (!this.file?.rate) return;
    this.#until = null;
    this.#wanted = clamp(time + this.#nudge, 0, this.file.duration);
    this.#follow();
    this.#draw();
  }

  /**
   * Send the video to the time that is wanted, as soon as it has the frame.
   * @returns {void}
   */
  #follow() {
    if (this.#wanted === null || this.element.dataset.state === "failed") return;
    const { video, pieces, exactTime } = this;
    this.#setState("loading");
    if (!video.readyState || (pieces && !pieces.holds(exactTime))) {
      video.pause();
      return void pieces?.pump();
    }
    [video.currentTime, this.#wanted] = [exactTime, null];
    if (this.#playing) this.#play();
  }

  /** @param {number} frames */
  step(frames) {
    if (!this.file?.rate) return;
    this.#setPlaying(false);
    this.seek(this.time + frames / this.file.rate);
  }

  /** @returns {void} */
  toggle() {
    if (!this.file?.rate) return;
    this.retry();
    if (!this.#playing && this.outTime >= this.file.duration - NUDGE) this.seek(0);
    this.#until = null;
    if (this.#playing) this.pause();
    else this.#setPlaying(true);
  }

  /** A video that stops may show a frame beside its clock's, so that one is asked for by name. */
  pause() {
    if (this.#playing) this.step(0);
  }

  /** @param {number} speed */
  setSpeed(speed) {
    this.#speed = this.video.playbackRate = this.video.defaultPlaybackRate = speed;
    this.speedButton.textContent = `${speed}×`;
  }

  toggleSound() {
    this.video.muted = !this.video.muted;
    preferences.set("muted", this.video.muted);
    fill(this.soundButton, icon(this.video.muted ? "muted" : "sound"));
  }

  /**
   * @param {FileView} file
   * @param {number} time
   */
  #prepare(file, time) {
    this.#unload();
    [this.#playable, this.#wanted] = [null, time];
    this.#setState("loading");
    this.element.classList.toggle("still", !file.rate);
    this.element.classList.remove("shown");
    this.poster.hidden = true;
    this.poster.src = mediaAddress(file, file.regions ? "frame" : "thumbnail", { time });
    setStyle(this.element, { "--shape": file.width / file.height });
    fill(
      this.heading,
      h("h2", { title: file.path }, file.name),
      volumeTag(file),
      h("span.muted", describeFile(file)),
    );
    fill(this.soundButton, icon(this.video.muted ? "muted" : "sound")).hidden = !file.sound;
    this.total.textContent = `/ ${clock(file.duration, 0)}`;
    this.timeline.setFile(file);
    this.#transcript.clear();
  }

  #unload() {
    this.#wanted ??= this.video.currentTime;
    this.#loading.abort();
    this.#loading = new AbortController();
    cancelAnimationFrame(this.#frameRequest);
    this.pieces = null;
    this.video.removeAttribute("src");
    this.video.load();
  }

  /** @param {boolean} native */
  #load(native) {
    this.element.dataset.route = native ? "native" : "pieces";
    /** @type {Audience} */
    const audience = {
      wanted: () => this.exactTime,
      arrived: () => this.#follow(),
      fail: (message) => this.#fail(message),
    };
    if (native) this.video.src = mediaAddress(this.file, "original");
    else this.pieces = new Pieces(this.video, this.file, this.#playable, audience, this.#loading.signal);
    this.#setPlaying(this.#playing);
  }

  #showStill() {
    this.poster.src = mediaAddress(this.file, "frame");
    this.#setState("ready");
  }

  /** A file that this browser turns out not to play is transcoded after all. */
  #recover() {
    if (this.pieces) return this.#fail("This browser cannot play the file. It may lack H.264.");
    this.#unload();
    this.#load(false);
  }

  /** @param {string} message */
  #fail(message) {
    this.notice.textContent = message;
    this.#setState("failed");
    this.#setPlaying(false);
  }

  /** @param {"empty" | "loading" | "ready" | "failed"} state */
  #setState(state) {
    this.element.dataset.state = state;
  }

  /** @param {string} event */
  #settle(event) {
    if (this.#wanted !== null || this.element.dataset.state === "failed") return;
    if (event === "ended") return this.pause();
    if (event === "waiting") return this.#setState("loading");
    if (this.video.seeking) return;
    this.#setState("ready");
    this.element.classList.add("shown");
    this.#draw();
  }

  /** @param {boolean} playing */
  #setPlaying(playing) {
    this.#playing = playing;
    this.element.dataset.playing = String(playing);
    fill(this.playButton, icon(playing ? "pause" : "play"));
    if (!playing) this.video.pause();
    else if (this.#wanted === null) this.#play();
    this.#draw();
  }

  #play() {
    // The promise also rejects whenever a pause or another file comes first.
    this.video.play().catch((error) => error.name === "NotAllowedError" && this.pause());
  }

  /** @returns {void} */
  #draw() {
    cancelAnimationFrame(this.#frameRequest);
    if (!this.file) return;
    const [hit, time, until] = [this.#hit, this.time, this.#until];
    if (this.#playing && until !== null && this.outTime >= until - NUDGE) {
      this.#until = null;
      this.#setPlaying(false);
      return this.seek(until - 0.5 / this.file.rate);
    }
    const gap = this.file.rate && gapAt(this.file, time + NUDGE);
    // The video stalls on the last frame before a gap, so playing skips it from there.
    const ahead = this.#playing && (gap || gapAt(this.file, this.outTime + NUDGE));
    if (ahead) {
      if (ahead[1] >= Math.min(until ?? Infinity, this.file.duration - NUDGE)) return this.pause();
      this.seek(this.snapped(ahead[1] + 0.5 / this.file.rate - NUDGE));
      this.#until = until;
      return;
    }
    this.element.classList.toggle("unreadable", Boolean(gap));
    if (gap)
      this.gap.textContent = `${clock(gap[0])} to ${clock(gap[1])} cannot be read, and is not searched.`;
    this.readout.textContent = clock(time, 2);
    this.#timecode.draw();
    this.#transcript.follow(this.outTime - 1e-4);
    this.timeline.setTime(time);
    // The box is known for one moment; elsewhere in the hit it is only a reminder.
    this.box.hidden =
      !hit?.box || (Boolean(this.file.rate) && (this.outTime <= hit.start || time >= hit.end));
    this.box.classList.toggle("faint", Math.abs(time - hit?.at) > BOX_SECONDS);
    if (this.#playing) this.#frameRequest = requestAnimationFrame(() => this.#draw());
  }
}
