// One saved search. A change to its marks shows at once, goes to the server at once, and can be undone.

import { ApiError, call, get, post } from "./api.js";
import { toast } from "./dialogs.js";
import { refreshSearches, showAddress } from "./shared.js";

const unsaved = new Set();
const RETRY_MS = 2000;

addEventListener("pagehide", () => unsaved.forEach((search) => search.id && search.send()));
addEventListener("beforeunload", (event) => {
  if ([...unsaved].some((search) => search.stuck || !search.id)) event.preventDefault();
});

export const REVIEWED = "reviewed";
export const isReviewed = (label) => label.toLowerCase() === REVIEWED;
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(16);

/** Fires "marks" when only marks have changed, "load" when all may have, and "run" and "ran" around a run. */
export class Search extends EventTarget {
  #pending = new Map();
  #storing = null;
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
      files: [],
      notes: [],
      details: {},
    });
  }

  static allStored() {
    return Promise.all([...unsaved].filter((search) => !search.stuck).map((search) => search.stored()));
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

  #load({ marks, files = [], ...rest }) {
    Object.assign(this, rest);
    this.know(files);
    this.marks = new Map(marks.map((mark) => [mark.id, mark]));
    this.dispatchEvent(new Event("load"));
  }

  /** The topics or labels that it looks for. */
  get queries() {
    const { kind, things, labels } = this.query;
    if (kind === "things") return things.map(({ name }) => name);
    return labels.length ? labels : this.labels;
  }

  get labels() {
    const labels = [...this.marks.values()]
      .filter(({ role }) => role === "example")
      .map(({ query }) => query);
    return [...new Set(labels)].filter((label) => !isReviewed(label));
  }

  know(files) {
    for (const file of files) this.files[file.path] = file;
  }

  /** Become a new search on the server. The one that this was stays as it is. */
  async startOver(name, query) {
    await this.stored();
    const [from, wasSaved] = [location.hash, this.id !== null];
    const view = await post("/searches", { name, query });
    this.#runs++;
    [this.done, this.undone] = [[], []];
    this.#load(view);
    if (location.hash === from) showAddress(`#/search/${this.id}`, wasSaved);
  }

  /** A detector comes into being with its first mark, and is named after its label. */
  async #create() {
    const [from, [first]] = [location.hash, this.marks.values()];
    const { id, name } = await post("/searches", {
      name: (first?.query ?? "action").slice(0, 150).toWellFormed(),
      query: this.query,
    });
    Object.assign(this, { id, name });
    if (location.hash === from) showAddress(`#/search/${id}`, false);
    this.dispatchEvent(new Event("marks"));
  }

  async setQuery(query) {
    if (this.id !== null) await call("PUT", `${this.path}/query`, query);
    this.query = query;
  }

  async rename(name) {
    await this.stored();
    const view = await call("PUT", `${this.path}/name`, { name });
    if (view.query.things.length === 1) {
      for (const mark of [...this.done, ...this.undone].flatMap((step) => [...step.values()])) {
        if (mark) mark.query = name;
      }
    }
    this.#load(view);
    await refreshSearches();
  }

  /** `least` asks for maybes up to that many hits. Only the latest run counts. */
  async run(least) {
    const run = ++this.#runs;
    this.dispatchEvent(new Event("run"));
    await this.stored();
    this.stale = false;
    try {
      let step = this.#edits;
      let view = await post(`${this.path}/run`, undefined, { least });
      // Marks that were made meanwhile must be laid over the new hits.
      while (step !== this.#edits) {
        step = this.#edits;
        await this.stored();
        view = await get(this.path);
      }
      if (run !== this.#runs) return;
      this.dispatchEvent(new Event("ran"));
      this.#load(view);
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
      this.#pending.set(id, mark);
    }
    this.stale = true;
    this.#edits++;
    this.stored();
    return before;
  }

  /** Resolves once the server has every mark. */
  stored() {
    if (this.#pending.size) this.#storing ??= this.#store().finally(() => (this.#storing = null));
    return this.#storing;
  }

  async #store() {
    unsaved.add(this);
    while (this.#pending.size) {
      try {
        if (this.id === null) await this.#create();
        await this.send();
        if (this.stuck) toast("Your marks are saved.");
        this.stuck = false;
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        this.stuck = ![400, 404, 413, 422].includes(error.status);
        toast(`${this.stuck ? "Not saved yet; trying again." : "Not saved."} ${error.message}`, {
          failure: true,
        });
        if (this.stuck) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        else await this.#giveUp();
      }
    }
    unsaved.delete(this);
    if (!this.kept) refreshSearches();
    this.kept = true;
  }

  /** What the server will never take must not go on looking saved. */
  async #giveUp() {
    this.#pending.clear();
    [this.done, this.undone] = [[], []];
    const view = await get(this.path).catch(() => ({ marks: [] }));
    this.#load(view);
  }

  async send() {
    const sent = [...this.#pending];
    const put = sent.map(([, mark]) => mark).filter(Boolean);
    await post(`${this.path}/marks`, { put, drop: sent.filter(([, mark]) => !mark).map(([id]) => id) });
    for (const [id, mark] of sent) if (this.#pending.get(id) === mark) this.#pending.delete(id);
  }
}
