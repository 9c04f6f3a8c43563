// The library's files as a list of any length: only the rows in view exist, and are fetched a page at a time.

import { call, mediaAddress } from "./api.js";
import { clamp, emptyState, fill, h, icon, leaveField, setStyle, targetOf } from "./dom.js";
import { readableTime, volumeTag } from "./footage.js";
import { poll, shared } from "./shared.js";
import { clock, describeFile, dotted, folderOf } from "./text.js";

/** @import { FileView } from "openapi" */
/** @import { Binding, InQuery } from "./types.js" */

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
  /** @type {FileView} As the server last described it. */
  chosen = null;
  /** @type {Set<number>} The ids of the files that are ticked. */
  ticked = new Set();
  #anchor = 0;

  /**
   * `choose(file)` hears of the file that a click or a key selects, and `changed(file)` of news of that file,
   * which is null once it has gone. With `tick()`, files can be ticked, and it hears of that.
   * @param {object} options
   * @param {Kind} options.kind
   * @param {(file: FileView) => void} options.choose
   * @param {(file: FileView) => void} [options.changed]
   * @param {() => void} [options.tick]
   * @param {AbortSignal} signal
   */
  constructor({ kind, choose, changed, tick }, signal) {
    this.kind = kind;
    this.choose = choose;
    this.changed = changed;
    this.tick = tick;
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
    this.bar = h(".query", h(".input", icon("search"), this.filter));
    this.element = h(tick ? ".files" : ".files.compact", this.bar, this.scroller);
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.scroller);
    shared.addEventListener("library", () => this.reload(), { signal });
    // Files move, and cards are swapped, without the library hearing of it.
    poll(() => this.#refresh(), signal);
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
    if (toTop) {
      [this.scroller.scrollTop, this.#index, this.#anchor] = [0, -1, 0];
      this.setTicked([]);
    }
    this.#draw();
    this.#forgetGone();
  }

  /** Fetch the rows in view again, and leave all as it is if that fails. */
  async #refresh() {
    if (!this.scroller.clientHeight) return;
    const pages = this.#pages;
    for (const number of new Set([...this.#rows.keys()].map((index) => Math.floor(index / PAGE)))) {
      const { total, files } = await this.#fetch(number);
      if (pages !== this.#pages) return;
      pages.set(number, { files, loaded: Promise.resolve(files) });
      this.#setTotal(total);
    }
  }

  async #forgetGone() {
    const asked = [...this.ticked, this.chosen?.id].filter(Boolean);
    if (!asked.length) return;
    const present = new Set(await call("get", "/file-numbers"));
    const gone = new Set(asked.filter((id) => !present.has(id)));
    this.setTicked([...this.ticked].filter((id) => !gone.has(id)));
    if (!gone.has(this.chosen?.id)) return;
    this.chosen = null;
    this.changed?.(null);
  }

  /** The ids of all the files in the list, in its order. */
  numbers() {
    return call("get", "/file-numbers", { containing: this.filter.value, kind: this.kind });
  }

  /** @param {Iterable<number>} ids */
  setTicked(ids) {
    this.ticked = new Set(ids);
    this.tick?.();
    this.#draw();
  }

  /**
   * With `run`, all from the last one that was clicked.
   * @param {number} index
   */
  async toggle(index = this.#index, run = false) {
    const file = this.#pages.get(Math.floor(index / PAGE))?.files?.[index % PAGE];
    if (!file) return;
    const [from, to] = [this.#anchor, index].sort((a, b) => a - b);
    const ids = run ? (await this.numbers()).slice(from, to + 1) : [file.id];
    this.#anchor = index;
    if (!run && this.ticked.delete(file.id)) this.setTicked(this.ticked);
    else this.setTicked([...this.ticked, ...ids]);
  }

  /** @param {number} index */
  async select(index) {
    if (!this.total) return;
    index = this.#index = clamp(index, 0, this.total - 1);
    const { scroller } = this;
    scroller.scrollTop = clamp(scroller.scrollTop, (index + 1) * ROW - scroller.clientHeight, index * ROW);
    const file = (await this.#page(Math.floor(index / PAGE)).loaded)[index % PAGE];
    if (!file || index !== this.#index) return;
    [this.chosen, this.#anchor] = [file, index];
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
  #fetch(number) {
    const asked = { containing: this.filter.value, kind: this.kind, offset: number * PAGE, limit: PAGE };
    return call("get", "/files", asked);
  }

  /** @param {number} number */
  #page(number) {
    const pages = this.#pages;
    if (!pages.has(number)) {
      /** @type {Page} */
      const page = {};
      page.loaded = this.#fetch(number).then(({ total, files }) => {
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
    const unfiltered =
      this.kind === "videos"
        ? "Add some videos to the library first."
        : "They show here as they are indexed.";
    const reason = this.filter.value.trim() ? "No file has those words in its path." : unfiltered;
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
      if (this.tick) row.prepend(h("span.tick", h("input", { type: "checkbox", "aria-label": "Select" })));
      row.onclick = (event) => this.#click(event, index);
      this.#rows.set(index, { content, element: this.sheet.appendChild(row) });
    }
    const { element } = this.#rows.get(index);
    element.ariaSelected = String(file.id === this.chosen?.id);
    if (this.tick) element.querySelector("input").checked = this.ticked.has(file.id);
    if (file.id !== this.chosen?.id || JSON.stringify(this.chosen) === content) return;
    this.chosen = file;
    this.changed?.(file);
  }

  /**
   * @param {MouseEvent} event
   * @param {number} index
   */
  #click(event, index) {
    const onBox = targetOf(event).closest(".tick");
    if (!this.tick || !(onBox || event.shiftKey || event.ctrlKey || event.metaKey)) return this.select(index);
    leaveField();
    this.toggle(index, event.shiftKey);
  }
}

/** @param {FileView} file */
function fileRow(file) {
  const known = Boolean(file.version);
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
      file.reason ? h("span.reason", file.reason) : h("span.folder.muted", h("bdi", folderOf(file))),
    ),
    volumeTag(file),
    h("span.format.muted", known && describeFile(file)),
    h("span.duration", known && (file.rate ? clock(file.duration, 0) : "Still")),
    h("span.state", file.replaced && file.state === "indexed" ? "Replaced" : STATES[file.state]),
  );
}
