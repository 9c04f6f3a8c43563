// The library's files as a list of any length: only the rows in view exist, and are fetched a page at a time.

import { get, mediaAddress } from "./api.js";
import { clamp, emptyState, fill, h, icon, setStyle } from "./dom.js";
import { shared } from "./shared.js";
import { clock, describeFile, dotted, folderOf } from "./text.js";

const [ROW, PAGE, SPARE] = [52, 100, 6];
const STATES = { indexed: "Indexed", unfinished: "Unfinished", offline: "Offline", skipped: "Skipped" };

export class FileList {
  total = null;
  #pages = new Map();
  #rows = new Map();
  #index = -1;
  #chosen = null;

  /** `choose(file)` hears of the file that a click or a key selects. `tools` go beside the filter. */
  constructor({ kind, compact = false, choose, tools }, signal) {
    Object.assign(this, { kind, choose });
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
    signal.addEventListener("abort", () => observer.disconnect());
  }

  get keys() {
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };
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

  #leaveFilter(event) {
    event.preventDefault();
    this.filter.blur();
    this.select(0);
  }

  #page(number) {
    const pages = this.#pages;
    if (!pages.has(number)) {
      const page = {};
      page.loaded = get("/files", {
        containing: this.filter.value,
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

  #setTotal(total) {
    this.total = total;
    setStyle(this.sheet, { height: `${total * ROW}px` });
    const reason = this.filter.value
      ? "No file has that in its path."
      : { skipped: "No file was skipped.", videos: "Add some videos to the library first." }[this.kind];
    fill(
      this.none,
      !total && emptyState("film", "No files", reason ?? "They show here as they are indexed."),
    );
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
      row.remove();
      this.#rows.delete(index);
    }
    for (let index = first; index < last; index++) {
      const file = this.#pages.get(Math.floor(index / PAGE))?.files?.[index % PAGE];
      if (file) this.#place(index, file);
    }
  }

  #place(index, file) {
    const content = JSON.stringify(file);
    if (this.#rows.get(index)?.content !== content) {
      this.#rows.get(index)?.remove();
      const row = setStyle(fileRow(file), { top: `${index * ROW}px`, height: `${ROW}px` });
      this.#rows.set(
        index,
        this.sheet.appendChild(Object.assign(row, { content, onclick: () => this.select(index) })),
      );
    }
    this.#rows.get(index).ariaSelected = file.id === this.#chosen;
  }
}

function fileRow(file) {
  const known = file.state !== "skipped";
  const source = known && mediaAddress(file, "thumbnail", { time: file.duration / 3 });
  return h(
    `.file.${file.state}`,
    { role: "option", title: dotted(file.path, file.reason) },
    h(
      ".thumb",
      source &&
        h("img", { src: source, alt: "", draggable: false, onerror: ({ target }) => target.remove() }),
    ),
    h(
      ".names",
      h("span.name", file.name),
      h(file.reason ? "span.reason" : "span.muted", file.reason ?? folderOf(file)),
    ),
    h("span.format.muted", known && describeFile(file)),
    h("span.duration", known && (file.rate ? clock(file.duration, 0) : "Still")),
    h("span.state", STATES[file.state]),
  );
}
