// One saved search. A change to its marks shows at once, goes to the server at once, and can be undone.

import { call, get, post } from "./api.js";
import { Outbox } from "./outbox.js";
import { refreshSearches, showAddress } from "./shared.js";

export const REVIEWED = "reviewed";
export const isReviewed = (label) => label.toLowerCase() === REVIEWED;
export const nameFrom = (text) => text.slice(0, 150).toWellFormed();
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);

/** Fires "marks" when only marks have changed, "load" when all may have, and "run" and "ran" around a run. */
export class Search extends EventTarget {
  #outbox = new Outbox(
    () => this.#marksPath(),
    (refused) => this.#saved(refused),
  );
  #labelOrder = new Set();
  #runs = 0;
  #edits = 0;
  /** Those of the hits and marks, by path. */
  files = {};
  undone = [];
  done = [];
  /** Whether the marks say something that the hits have not learnt from. */
  stale = false;

  static blank(kind) {
    const query = {
      kind,
      things: [],
      labels: [],
      top: null,
      method: "fused",
      limits: { paths: [], start: 0, end: null },
      options: {},
    };
    return new Search({
      id: null,
      name: "",
      query,
      marks: [],
      hits: null,
      searched: [],
      files: [],
      notes: [],
    });
  }

  constructor(view) {
    super();
    this.#load(view);
    const overruled = ({ mark, verdict }) =>
      this.marks.has(mark) && (verdict === "maybe" || this.marks.get(mark).role === "wrong");
    this.stale = this.hits?.some(overruled) ?? this.marks.size > 0;
  }

  get path() {
    return `/searches/${this.id}`;
  }

  /** Takes the server's view of it, asked for again if marks were made while it was on its way. */
  async #fetch(request) {
    await this.stored();
    let step = this.#edits;
    let view = await request();
    while (step !== this.#edits) {
      await this.stored();
      step = this.#edits;
      view = await get(`/searches/${view.id}`);
    }
    return view;
  }

  #load({ marks, files, ...rest }, detail = {}) {
    Object.assign(this, rest);
    this.know(files);
    this.marks = new Map(marks.map((mark) => [mark.id, mark]));
    this.dispatchEvent(new CustomEvent("load", { detail }));
  }

  /** The topics or labels that it looks for. */
  get queries() {
    const { kind, things, labels } = this.query;
    if (kind === "things") return things.map(({ name }) => name);
    return labels.length ? labels : this.labels;
  }

  get examples() {
    return [...this.marks.values()].filter(({ role }) => role === "example");
  }

  /** In an order that editing does not change, since each has a digit key. */
  get labels() {
    const used = new Set(this.examples.map(({ query }) => query));
    for (const label of used) this.#labelOrder.add(label);
    return [...this.#labelOrder].filter((label) => used.has(label) && !isReviewed(label));
  }

  know(files) {
    for (const file of files) this.files[file.path] = file;
  }

  /** Become a new search on the server. The one that this was stays as it is. */
  async startOver(name, query) {
    const [from, wasSaved] = [location.hash, this.id !== null];
    const view = await post("/searches", { name, query });
    await this.stored();
    this.#runs++;
    [this.done, this.undone] = [[], []];
    this.#load(view);
    if (location.hash === from) showAddress(`#/search/${this.id}`, wasSaved);
  }

  /** A detector comes into being with its first mark, and is named after its label. */
  async #marksPath() {
    if (this.id === null) {
      const [from, wanted] = [location.hash, nameFrom(this.labels[0] ?? "action")];
      const { id, name } = await post("/searches", { name: wanted, query: this.query });
      Object.assign(this, { id, name });
      if (location.hash === from) showAddress(`#/search/${id}`, false);
      this.dispatchEvent(new Event("marks"));
    }
    return `${this.path}/marks`;
  }

  async setQuery(query) {
    if (this.id !== null) await call("PUT", `${this.path}/query`, query);
    this.query = query;
  }

  async rename(name) {
    const view = await this.#fetch(() => call("PUT", `${this.path}/name`, { name }));
    refreshSearches();
    if (view.id !== this.id) return;
    if (view.query.things.length === 1) {
      for (const mark of [...this.done, ...this.undone].flatMap((step) => [...step.values()])) {
        if (mark) mark.query = name;
      }
    }
    this.#load(view, { sameHits: true });
  }

  /** `least` asks for maybes up to that many hits. Only the latest run counts. */
  async run(least) {
    const run = ++this.#runs;
    this.dispatchEvent(new Event("run"));
    try {
      const edits = this.#edits;
      const view = await this.#fetch(() => post(`${this.path}/run`, undefined, { least }));
      if (run !== this.#runs) return;
      this.stale = edits !== this.#edits;
      this.dispatchEvent(new Event("ran"));
      this.#load(view);
    } catch (error) {
      if (run === this.#runs) throw error;
    } finally {
      refreshSearches();
    }
  }

  /** `changes` is [[id, mark or null], ...], as one step to undo. */
  edit(changes) {
    this.done.push(this.#apply(new Map(changes)));
    this.undone = [];
    this.dispatchEvent(new Event("marks"));
  }

  /** These give the ids of the marks that changed. */
  undo() {
    return this.#shift(this.done, this.undone);
  }

  redo() {
    return this.#shift(this.undone, this.done);
  }

  #shift(from, to) {
    if (!from.length) return [];
    to.push(this.#apply(from.pop()));
    this.dispatchEvent(new Event("marks"));
    return [...to.at(-1).keys()];
  }

  #apply(changes) {
    const before = new Map();
    for (const [id, mark] of changes) {
      before.set(id, this.marks.get(id) ?? null);
      if (mark) this.marks.set(id, mark);
      else this.marks.delete(id);
      this.#outbox.pending.set(id, mark);
    }
    this.stale = true;
    this.#edits++;
    this.stored();
    return before;
  }

  /** Resolves once the server has every mark. */
  stored() {
    return this.#outbox.flush();
  }

  async #saved(refused) {
    if (!this.kept) refreshSearches();
    this.kept = true;
    if (!refused.length) return;
    // What the server will never take must not go on looking saved.
    for (const id of refused) this.marks.delete(id);
    [this.done, this.undone] = [[], []];
    this.dispatchEvent(new Event("marks"));
    const view = await this.#fetch(() => get(this.path));
    if (view.id === this.id) this.#load(view, { sameHits: true });
  }
}
