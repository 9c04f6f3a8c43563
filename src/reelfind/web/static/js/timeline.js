// A file's timeline: the whole file in a strip and, below it, a zoomed stretch with hits, marks and scores.

import { clamp, drag, h, setStyle } from "./dom.js";
import { LABEL_COLOURS } from "./labels.js";
import { clock } from "./text.js";

/** @import { CurveView, FileView, Interval } from "openapi" */
/** @import { Item, Span, Stretch } from "./types.js" */

const COLOURS = [
  "text",
  "muted",
  "line",
  "sunken",
  "match",
  "maybe",
  "right",
  "wrong",
  "example",
  "reviewed",
  ...LABEL_COLOURS,
];
const TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const [STRIP, RULER, LANE, GAP, CURVE, GRIP] = [10, 22, 20, 3, 52, 6];
const LEAST_VIEW = 1;
/** Many lanes share this height, each down to the least. */
const [ALL_LANES, LEAST_LANE] = [120, 9];

/**
 * @typedef {object} Pen
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {(colour: string, x: number, y: number, width: number, height: number, alpha?: number,
 *   radius?: number | number[]) => void} bar
 * @property {(colour: string, text: string, x: number, y: number) => void} label
 */

/**
 * `seek`, `pick` and `adjust` report what the pointer does.
 * @typedef {object} TimelineOptions
 * @property {(time: number) => void} [seek]
 * @property {(item: Item) => void} [pick]
 * @property {(start: number, end: number) => void} [adjust]
 * @property {string[]} [lanes] Their titles.
 * @property {boolean} [scored]
 */

export class Timeline {
  /** @type {Span[]} */
  spans = [];
  /** @type {Item} */
  selected = null;
  /** @type {Partial<Stretch>} The in and out points. */
  range = {};
  /** @type {CurveView & {limits?: number[]}} */
  curve = null;
  /** @type {Record<string, string>} */
  colours = null;
  pressed = false;
  /** @type {string[]} */
  #lanes = [];
  #lane = LANE;
  height = 0;
  /** @type {Interval[]} */
  #unreadable = [];
  #view = [0, 1];
  #time = 0;
  #duration = 1;
  /** @type {Stretch} */
  #dragged = null;
  #due = false;
  #width = 1;
  #backdrop = h("canvas");
  #backdropIsCurrent = false;

  /**
   * @param {TimelineOptions} options
   * @param {AbortSignal} signal
   */
  constructor({ seek, pick, adjust, lanes = [""], scored = false }, signal) {
    this.seek = seek;
    this.pick = pick;
    this.adjust = adjust;
    this.scored = scored;
    this.element = h("canvas.timeline", {
      role: "img",
      "aria-label": "Timeline of the file",
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => void setStyle(this.element, { cursor: this.#grip(event) ? "ew-resize" : "" }),
    });
    this.setLanes(lanes);
    this.element.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    const [sizes, themes] = [
      new ResizeObserver(() => this.redraw()),
      new MutationObserver(() => this.#retint()),
    ];
    sizes.observe(this.element);
    themes.observe(document.documentElement, { attributes: true });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#retint(), { signal });
    signal.addEventListener("abort", () => {
      sizes.disconnect();
      themes.disconnect();
    });
  }

  /** @param {string[]} titles */
  setLanes(titles) {
    this.#lanes = titles;
    this.#lane = clamp(Math.floor(ALL_LANES / titles.length), LEAST_LANE, LANE);
    this.height = this.#laneTop(titles.length) + (this.scored ? CURVE : 0);
    setStyle(this.element, { height: `${this.height}px` });
    this.redraw();
  }

  /** @param {FileView} file */
  setFile(file) {
    this.#duration = file.duration || 1;
    this.#unreadable = file.unreadable;
    const gaps = file.unreadable.map(
      (gap) => `, unreadable from ${gap.map((time) => clock(time)).join(" to ")}`,
    );
    this.element.ariaLabel = `Timeline of the file${gaps.slice(0, 5).join("")}`;
    this.show({ spans: [], selected: null, range: {}, curve: null });
    this.#look(0, this.#duration);
  }

  /** @param {Partial<Pick<Timeline, "spans" | "selected" | "range" | "curve">>} values */
  show(values) {
    Object.assign(this, values);
    this.redraw();
  }

  /** @param {number} time */
  setTime(time) {
    const [from, to] = this.#view;
    if (time !== this.#time && !this.pressed && (time < from || time > to))
      this.#look(time - 0.1 * (to - from), to - from);
    this.#time = time;
    if (this.#dragged) this.redraw();
    else this.#movePlayhead();
  }

  /**
   * Zoom so that a stretch is wide enough to take hold of.
   * @param {Stretch} stretch
   */
  reveal({ start, end }) {
    const width =
      end > start ? Math.max(60, 3 * (end - start)) : Math.max(300, this.#view[1] - this.#view[0]);
    this.#look((start + end - width) / 2, width);
  }

  /** @param {number} factor */
  zoom(factor, about = this.#time) {
    const [from, to] = this.#view;
    const width = clamp((to - from) * factor, Math.min(LEAST_VIEW, this.#duration), this.#duration);
    this.#look(about - ((about - from) / (to - from)) * width, width);
  }

  /**
   * @param {number} from
   * @param {number} width
   */
  #look(from, width) {
    width = Math.min(width, this.#duration);
    from = clamp(from, 0, this.#duration - width);
    this.#view = [from, from + width];
    this.redraw();
  }

  /** @param {number} lane */
  #laneTop(lane) {
    return STRIP + RULER + lane * (this.#lane + GAP);
  }

  /** @param {number} time */
  #x(time) {
    return ((time - this.#view[0]) / (this.#view[1] - this.#view[0])) * this.#width;
  }

  /** @param {MouseEvent} event */
  #timeAt(event, [from, to] = this.#view) {
    const { left, width } = this.element.getBoundingClientRect();
    return clamp(from + ((event.clientX - left) / width) * (to - from), 0, this.#duration);
  }

  /**
   * @param {MouseEvent} event
   * @param {Span} span
   */
  #inLane(event, span) {
    return (
      event.offsetY >= this.#laneTop(span.lane) && event.offsetY <= this.#laneTop(span.lane) + this.#lane
    );
  }

  /**
   * The selected span and the name of its end that lies under the pointer.
   * @param {MouseEvent} event
   */
  #grip(event) {
    const span = this.spans.find(({ item }) => item && item === this.selected);
    if (!span || !this.#inLane(event, span)) return null;
    /** @param {"start" | "end"} end */
    const distance = (end) => Math.abs(this.#x(span[end]) - event.offsetX);
    const end = distance("start") < distance("end") ? "start" : "end";
    return distance(end) <= GRIP ? { span, end } : null;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    const grip = this.#grip(event);
    const inStrip = event.offsetY <= STRIP + 2;
    /** @param {PointerEvent} moved */
    const move = (moved) => {
      const time = this.#timeAt(moved, inStrip ? [0, this.#duration] : this.#view);
      if (grip) {
        const other = grip.span[grip.end === "start" ? "end" : "start"];
        this.#dragged = { start: Math.min(time, other), end: Math.max(time, other) };
      }
      if (inStrip) this.#look(time - (this.#view[1] - this.#view[0]) / 2, this.#view[1] - this.#view[0]);
      this.seek(time);
    };
    const time = this.#timeAt(event);
    const under = this.spans.findLast(
      (span) => span.item && this.#inLane(event, span) && span.start <= time && time <= span.end,
    );
    if (!grip && under) this.pick(under.item);
    if (!grip) move(event);
    this.pressed = true;
    drag(event, move, () => {
      const dragged = this.#dragged;
      [this.pressed, this.#dragged] = [false, null];
      if (dragged) this.adjust(dragged.start, dragged.end);
      this.redraw();
    });
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const [from, to] = this.#view;
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (sideways) this.#look(from + (event.deltaX / this.element.clientWidth) * (to - from), to - from);
    else this.zoom(Math.exp(clamp(event.deltaY, -100, 100) / 300), this.#timeAt(event));
  }

  #retint() {
    this.colours = null;
    this.redraw();
  }

  redraw() {
    this.#backdropIsCurrent = false;
    this.#movePlayhead();
  }

  #movePlayhead() {
    if (this.#due) return;
    this.#due = true;
    requestAnimationFrame(() => {
      this.#due = false;
      if (this.element.clientWidth) this.#paint();
    });
  }

  /** While a video plays, only the playhead is painted anew. */
  #paint() {
    if (!this.#backdropIsCurrent) {
      const pen = this.#clear(this.#backdrop);
      this.#paintStrip(pen);
      this.#paintRuler(pen);
      this.#paintLanes(pen);
      if (this.scored) this.#paintCurve(pen);
      this.#paintUnreadable(pen);
      this.#backdropIsCurrent = true;
    }
    const pen = this.#clear(this.element);
    const { context, width, bar } = pen;
    context.drawImage(this.#backdrop, 0, 0, width, this.height);
    this.#paintRange(pen);
    const x = clamp(this.#x(this.#time), -9, width - 1);
    bar("text", Math.min((this.#time / this.#duration) * width, width - 1.5), 0, 1.5, STRIP);
    bar("text", x - 0.5, STRIP + 6, 1.5, this.height);
    bar("text", x - 3.25, STRIP + 4, 7, 7, 1, [1, 1, 4, 4]);
  }

  /**
   * Gives the means to paint on the canvas in CSS pixels and the theme's colours.
   * @param {HTMLCanvasElement} canvas
   * @returns {Pen}
   */
  #clear(canvas) {
    const [{ element }, scale] = [this, devicePixelRatio];
    const width = element.clientWidth;
    this.#width = width;
    // The style sheet's colours depend on the theme, and only an element can resolve them.
    this.colours ??= Object.fromEntries(
      COLOURS.map((name) => [name, getComputedStyle(setStyle(element, { color: `var(--${name})` })).color]),
    );
    [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(this.height * scale)];
    const context = canvas.getContext("2d");
    context.scale(canvas.width / width, canvas.height / this.height);
    context.font = `10.5px ${getComputedStyle(element).fontFamily}`;
    /** @type {Pen["bar"]} */
    const bar = (colour, x, y, barWidth, height, alpha = 1, radius = 0) => {
      const [left, right] = [Math.max(x, -9), Math.min(x + barWidth, width + 9)];
      if (right <= left) return;
      Object.assign(context, { fillStyle: this.colours[colour], globalAlpha: alpha });
      context.beginPath();
      context.roundRect(left, y, right - left, height, radius);
      context.fill();
      context.globalAlpha = 1;
    };
    /** @type {Pen["label"]} */
    const label = (colour, text, x, y) =>
      Object.assign(context, { fillStyle: this.colours[colour] }).fillText(text, x, y);
    return { context, width, bar, label };
  }

  /** @param {Pen} pen */
  #paintStrip({ width, bar }) {
    const scale = width / this.#duration;
    const [from, to] = this.#view;
    bar("sunken", 0, 0, width, STRIP, 1, 3);
    bar("text", from * scale, 0, Math.max((to - from) * scale, 3), STRIP, 0.13, 3);
    for (const { colour, start, end } of this.spans)
      bar(colour, start * scale, 2.5, Math.max((end - start) * scale, 2), STRIP - 5, 1, 1);
  }

  /** @param {Pen} pen */
  #paintRuler({ width, bar, label }) {
    const [from, to] = this.#view;
    const step = TICKS.find((tick) => (tick / (to - from)) * width > 64) ?? TICKS.at(-1);
    for (let index = Math.floor(from / step); index * step < to; index++) {
      const x = Math.round(this.#x(index * step));
      bar("line", x, STRIP + 8, 1, RULER - 8);
      if (x >= 0 && x < width - 36)
        label("muted", clock(index * step, step < 1 ? 1 : 0), x + 5, STRIP + RULER - 5);
    }
  }

  /** @param {Pen} pen */
  #paintLanes({ width, bar, label }) {
    const height = this.#lane;
    for (const lane of this.#lanes.keys()) bar("sunken", 0, this.#laneTop(lane), width, height, 1, 3);
    for (const span of this.spans) {
      const chosen = span.item && span.item === this.selected;
      const { start, end } = (chosen && this.#dragged) || span;
      const [x, y] = [this.#x(start), this.#laneTop(span.lane)];
      const spanWidth = Math.max(this.#x(end) - x - 1, 2);
      bar(span.colour, x, y, spanWidth, height, chosen ? 0.55 : 0.3, 3);
      bar(span.colour, x, y + height - 3, spanWidth, 3, 1, [0, 0, 3, 3]);
      if (chosen)
        for (const edge of [x - 1, x + spanWidth - 3]) bar(span.colour, edge, y - 1, 4, height + 2, 1, 2);
    }
    for (const [lane, title] of this.#lanes.entries())
      label("text", title, 6, this.#laneTop(lane) + height / 2 + 3);
  }

  /** @param {Pen} pen */
  #paintCurve({ context, width, bar, label }) {
    const top = this.#laneTop(this.#lanes.length);
    bar("sunken", 0, top, width, CURVE, 1, 3);
    if (!this.curve?.times.length)
      return label("muted", "The detector's score shows here.", 8, top + CURVE / 2 + 4);
    const { times, scores, threshold } = this.curve;
    this.curve.limits ??= scores.reduce(
      ([low, high], score) => [Math.min(low, score), Math.max(high, score)],
      [threshold, threshold + 0.01],
    );
    const [low, high] = this.curve.limits;
    /** @param {number} score */
    const y = (score) => top + CURVE - 4 - ((score - low) / (high - low)) * (CURVE - 8);
    const line = new Path2D();
    const first = Math.max(
      times.findLastIndex((time) => time < this.#view[0]),
      0,
    );
    let last = first;
    for (; last < times.length && (last === first || times[last - 1] <= this.#view[1]); last++)
      line.lineTo(this.#x(times[last]), y(scores[last]));
    const above = new Path2D(line);
    above.lineTo(this.#x(times[last - 1]), top + CURVE);
    above.lineTo(this.#x(times[first]), top + CURVE);
    context.save();
    context.clip(above);
    bar("match", 0, top, width, y(threshold) - top, 0.4);
    context.restore();
    bar("match", 0, y(threshold), width, 1, 0.8);
    Object.assign(context, { strokeStyle: this.colours.muted, lineWidth: 1.25, lineJoin: "round" }).stroke(
      line,
    );
  }

  /** @param {Pen} pen */
  #paintUnreadable({ context, width, bar }) {
    const [scale, top, hatched] = [width / this.#duration, STRIP + 4, new Path2D()];
    for (const [start, end] of this.#unreadable) {
      bar("wrong", start * scale, 0, Math.max((end - start) * scale, 2), STRIP, 0.6);
      hatched.rect(this.#x(start), top, Math.max(this.#x(end) - this.#x(start), 2), this.height);
    }
    context.save();
    context.clip(hatched);
    bar("wrong", 0, top, width, this.height, 0.1);
    context.beginPath();
    for (let x = -this.height; x < width; x += 7) {
      context.moveTo(x, this.height);
      context.lineTo(x + this.height, 0);
    }
    Object.assign(context, { strokeStyle: this.colours.wrong, lineWidth: 1, globalAlpha: 0.4 }).stroke();
    context.restore();
  }

  /** @param {Pen} pen */
  #paintRange({ bar }) {
    const { start, end } = this.range;
    const [top, height] = [STRIP + RULER - 4, this.height];
    if (start !== undefined)
      bar("example", this.#x(start), top, this.#x(end ?? this.#time) - this.#x(start), height, 0.18);
    for (const time of [start, end])
      if (time !== undefined) bar("example", this.#x(time) - 1, top, 2, height);
  }
}
