// Marks on their way to the server. They wait while it is away, and one that it refuses stops no other.

import { ApiError, call } from "./api.js";
import { toast } from "./dialogs.js";

/** @import { Mark } from "openapi" */
/** @import { Changes } from "./types.js" */

const RETRY_MS = 2000;
const REFUSALS = [400, 404, 413, 422];
/** @type {Set<Outbox>} */
const busy = new Set();

addEventListener("beforeunload", (event) => busy.size && event.preventDefault());

/** Resolves once every mark is stored, apart from those that are waiting for the server to return. */
export const allStored = () => Promise.all([...busy].filter(({ stuck }) => !stuck).map((one) => one.flush()));

export class Outbox {
  /** @type {Changes} */
  pending = new Map();
  stuck = false;
  /** @type {Promise<void>} */
  #flushing = null;

  /**
   * `searchId()` resolves with the search to store them in. `done(refused)` hears of the ids that were not taken.
   * @param {() => Promise<number>} searchId
   * @param {(refused: string[]) => void} done
   */
  constructor(searchId, done) {
    this.searchId = searchId;
    this.done = done;
  }

  /** Resolves once nothing is pending. */
  flush() {
    if (this.pending.size) this.#flushing ??= this.#empty();
    return this.#flushing;
  }

  async #empty() {
    busy.add(this);
    /** @type {string[]} */
    const refused = [];
    while (this.pending.size) {
      try {
        await this.#send([...this.pending], refused);
        if (this.stuck) toast("Your marks are saved.", { replacing: "unsaved" });
        this.stuck = false;
      } catch (error) {
        this.stuck = true;
        toast(`Not saved yet; trying again. ${/** @type {Error} */ (error).message}`, {
          failure: true,
          replacing: "unsaved",
        });
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    busy.delete(this);
    this.#flushing = null;
    this.done(refused);
  }

  /**
   * @param {[string, Mark | null][]} changes
   * @param {string[]} refused
   * @returns {Promise<void>}
   */
  async #send(changes, refused) {
    try {
      const put = changes.map(([, mark]) => mark).filter(Boolean);
      const drop = changes.filter(([, mark]) => !mark).map(([id]) => id);
      await call("post", "/searches/{search}/marks", { search: await this.searchId() }, { put, drop });
    } catch (error) {
      if (!(error instanceof ApiError && REFUSALS.includes(error.status))) throw error;
      if (changes.length > 1) {
        const half = changes.length >> 1;
        await this.#send(changes.slice(0, half), refused);
        return this.#send(changes.slice(half), refused);
      }
      refused.push(changes[0][0]);
      toast(`Not saved. ${error.message}`, { failure: true });
    }
    for (const [id, mark] of changes) if (this.pending.get(id) === mark) this.pending.delete(id);
  }
}
