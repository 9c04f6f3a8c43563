// A detector's labels: each has a place, which gives it its digit, its colour and its lane.

import { choice, field, openDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { preferences, shared } from "./shared.js";

/** @import { Search } from "./search.js" */
/** @import { Fields, Item } from "./types.js" */

export const LABEL_COLOURS = Array.from({ length: 9 }, (_, index) => `label-${index + 1}`);

/** A label keeps its place whatever happens to the others. The browser remembers the places. */
export class Places {
  /** @type {string[]} One that has fallen out of use stays until a new label needs its place. */
  #names = null;
  #stored = "";

  /** @param {Search} search */
  constructor(search) {
    this.search = search;
  }

  get #key() {
    return this.search.id !== null && `places.${this.search.id}.${shared.library.path}`;
  }

  /**
   * By place, with null where one is free.
   * @param {string[]} used
   */
  settle(used) {
    this.#names ??= (this.#key && preferences.get(this.#key)) || [];
    const names = this.#names;
    for (const label of used.filter((one) => !names.includes(one))) {
      const free = names.findIndex((name) => !used.includes(name));
      names[free < 0 ? names.length : free] = label;
    }
    const state = JSON.stringify([this.#key, names]);
    if (this.#key && names.length && state !== this.#stored) preferences.set(this.#key, names);
    this.#stored = state;
    return names.map((name) => (used.includes(name) ? name : null));
  }

  /**
   * @param {string} old
   * @param {string} name
   */
  rename(old, name) {
    this.#names = this.#names.map((own) => (own === old ? name : own === name ? "" : own));
  }
}

/**
 * @param {Search} search
 * @param {string} label
 */
export function colourOf(search, label) {
  const place = search.places.indexOf(label);
  return place < 0 ? "reviewed" : LABEL_COLOURS[place % LABEL_COLOURS.length];
}

/** @param {string} value */
const labelInput = (value) =>
  h("input", {
    name: "label",
    value,
    required: true,
    autofocus: true,
    autocomplete: "off",
    maxLength: shared.rules.longest_name,
  });

/**
 * @param {Search} search
 * @param {string} old
 */
export function renameDialog(search, old) {
  const input = labelInput(old);
  /** @param {Fields} fields */
  const submit = (fields) => search.renameLabel({ old, new: fields.label.value });
  const body = field("New name", input, "Its examples, judgements, hits and key stay with it.");
  openDialog({ title: `Rename “${old}”`, body, confirm: "Rename", submit });
  input.select();
}

/**
 * @param {Search} search
 * @param {string} old
 */
export function mergeDialog(search, old) {
  const others = search.labels.filter((label) => label !== old).map((label) => [label, label]);
  /** @param {Fields} fields */
  const submit = (fields) => search.renameLabel({ old, new: fields.label.value, merge: true });
  const hint = "That label takes over the examples, judgements and hits. This cannot be undone.";
  const body = field("Into", choice("label", Object.fromEntries(others)), hint);
  openDialog({ title: `Merge “${old}”`, body, confirm: "Merge", submit });
}

/**
 * @param {Search} search
 * @param {Item[]} items
 */
export function relabelDialog(search, items) {
  if (!items.length) return;
  const input = labelInput("");
  input.setAttribute("list", "labels");
  const hint = items[0].role !== "example" && `A hit is then also rejected as “${items[0].query}”.`;
  /** @param {Fields} fields */
  const submit = (fields) => search.relabel(items, fields.label.value);
  const title = items.length > 1 ? `Relabel ${items.length.toLocaleString("en")} stretches` : "Relabel";
  openDialog({ title, body: field("Its true label", input, hint), confirm: "Relabel", submit });
}
