// The library's files as a list of any length: only the rows in view exist, and are fetched a page at a time.

import { call, mediaAddress } from "./api.js";
import { clamp, emptyState, fill, h, icon, setStyle, targetOf } from "./dom.js";
import { readableTime, volumeTag } from "./footage.js";
import { shared } from "./shared.js";
import { clock, describeFile, dotted, folderOf } from "./text.js";

/** @import { FileView } from "openapi" */
/** @import { Binding, Child, InQuery } from "./types.js" */

const [ROW, PAGE, SPARE] = [52, 100, 6];
/** @type {Record<FileView["state"], string>} */
const STATES = {
  indexed: "Indexed",
  unfinished: "Unfinished",
  offline: "Offline",
  changed: "Changed",
  skipped: "Skipped",
};

/** @typedef {{loaded?: Promise<FileView[]>, files?: FileView[]}} Page */
/** @typedef {InQuery<"get", "/files">["kind"]} Kind */

export class FileList {
  /** @type {number} */
  total = null;
  /** @type {Map<number, Page>} */
  #pages = new Map();
  /** @type {Map<number, {content: string, element: HTMLElement}>} */
  #rows = new Map();
  #index = -1;
  #chosen = -1;

  /**
   * `choose(file)` hears of the file that a click or a key selects. `tools` go beside the filter.
   * @param {{kind: Kind, compact?: boolean, choose: (file: FileView) => void, tools?: Child}} options
   * @param {AbortSignal} signal
   */
  constructor({ kind, compact = false, choose, tools }, signal) {
    this.kind = kind;
    this.choose = choose;
    this.filter = h("input", {
      type: "search",
      "aria-label": "Filter by name",
      placeholder: "Filter by name",
      oninput: () => this.reload(true),
    });
    this.filter.addEventListener(
      "keydown",
      (event) => ["Enter", "ArrowDown"].includes(event.key) && this.#leaveFilter(event),
    );
    this.sheet = h(".sheet", { role: "listbox", "aria-label": "Files" });
    this.none = h("div");
    this.scroller = h(".scroller", { onscroll: () => this.#draw() }, this.none, this.sheet);
    const bar = h(".query", h(".input", icon("search"), this.filter), tools);
    this.element = h(compact ? ".files.compact" : ".files", bar, this.scroller);
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.scroller);
    shared.addEventListener("library", () => this.reload(), { signal });
    // A card may have been swapped meanwhile.
    addEventListener("focus", () => this.reload(), { signal });
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** @returns {Binding[]} */
  get keys() {
    /** @type {Record<string, number>} */
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
    /** @param {string} key */
    const move = (key) => this.select(this.#index + steps[key]);
    return [
      [["ArrowUp", "ArrowDown"], "Choose a file", move],
      [["PageUp", "PageDown", "Home", "End"], "Move further", move],
    ];
  }

  /** The old rows stay until the new ones have come. */
  reload(toTop = false) {
    this.#pages = new Map();
    if (toTop) [this.scroller.scrollTop, this.#index] = [0, -1];
    this.#draw();
  }

  /** @param {number} index */
  async select(index) {
    if (!this.total) return;
    index = this.#index = clamp(index, 0, this.total - 1);
    const { scroller } = this;
    scroller.scrollTop = clamp(scroller.scrollTop, (index + 1) * ROW - scroller.clientHeight, index * ROW);
    const file = (await this.#page(Math.floor(index / PAGE)).loaded)[index % PAGE];
    if (!file || index !== this.#index) return;
    this.#chosen = file.id;
    this.#draw();
    this.choose(file);
  }

  /** @param {Event} event */
  #leaveFilter(event) {
    event.preventDefault();
    this.filter.blur();
    this.select(0);
  }

  /** @param {number} number */
  #page(number) {
    const pages = this.#pages;
    if (!pages.has(number)) {
      /** @type {Page} */
      const page = {};
      page.loaded = call("get", "/files", {
        containing: this.filter.value.trim(),
        kind: this.kind,
        offset: number * PAGE,
        limit: PAGE,
      }).then(({ total, files }) => {
        page.files = files;
        if (pages === this.#pages) this.#setTotal(total);
        return files;
      });
      page.loaded.catch((error) => {
        pages.delete(number);
        throw error;
      });
      pages.set(number, page);
    }
    return pages.get(number);
  }

  /** @param {number} total */
  #setTotal(total) {
    this.total = total;
    setStyle(this.sheet, { height: `${total * ROW}px` });
    const reason = this.filter.value
      ? "No file has that in its path."
      : {
          all: "They show here as they are indexed.",
          skipped: "No file was skipped.",
          videos: "Add some videos to the library first.",
        }[this.kind];
    fill(this.none, !total && emptyState("film", "No files", reason));
    this.#draw();
  }

  #draw() {
    const { scrollTop, clientHeight } = this.scroller;
    if (!clientHeight) return;
    const first = Math.max(Math.floor(scrollTop / ROW) - SPARE, 0);
    const last = Math.min(Math.ceil((scrollTop + clientHeight) / ROW) + SPARE, this.total ?? 0);
    // One request at a time, so that dragging the scroll bar does not ask for every page that it passes.
    if ([...this.#pages.values()].every((page) => page.files)) {
      for (const index of [first, Math.max(last - 1, first)]) this.#page(Math.floor(index / PAGE));
    }
    for (const [index, row] of this.#rows) {
      if (index >= first && index < last) continue;
      row.element.remove();
      this.#rows.delete(index);
    }
    for (let index = first; index < last; index++) {
      const file = this.#pages.get(Math.floor(index / PAGE))?.files?.[index % PAGE];
      if (file) this.#place(index, file);
    }
  }

  /**
   * @param {number} index
   * @param {FileView} file
   */
  #place(index, file) {
    const content = JSON.stringify(file);
    if (this.#rows.get(index)?.content !== content) {
      this.#rows.get(index)?.element.remove();
      const row = setStyle(fileRow(file), { top: `${index * ROW}px`, height: `${ROW}px` });
      row.onclick = () => this.select(index);
      this.#rows.set(index, { content, element: this.sheet.appendChild(row) });
    }
    this.#rows.get(index).element.ariaSelected = String(file.id === this.#chosen);
  }
}

/** @param {FileView} file */
function fileRow(file) {
  const known = file.state !== "skipped";
  const source = known && mediaAddress(file, "thumbnail", { time: readableTime(file, file.duration / 3) });
  return h(
    `.file.${file.state}${file.replaced ? ".replaced" : ""}`,
    { role: "option", title: dotted(file.path, file.reason, ...file.remarks) },
    h(
      ".thumb",
      source &&
        h("img", {
          src: source,
          alt: "",
          draggable: false,
          onerror: (event) => targetOf(/** @type {Event} */ (event)).remove(),
        }),
    ),
    h(
      ".names",
      h("span.name", file.name),
      h(file.reason ? "span.reason" : "span.muted", file.reason ?? folderOf(file)),
    ),
    volumeTag(file),
    h("span.format.muted", known && describeFile(file)),
    h("span.duration", known && (file.rate ? clock(file.duration, 0) : "Still")),
    h("span.state", file.replaced && file.state === "indexed" ? "Replaced" : STATES[file.state]),
  );
}
