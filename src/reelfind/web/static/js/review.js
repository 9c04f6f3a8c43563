// What searches for things and for actions share: a grid of hits beside a player, to judge, refine and export.

import { ApiError } from "./api.js";
import { button, emptyState, fill, h, prose } from "./dom.js";
import { Grid } from "./grid.js";
import { Player } from "./player.js";
import { newId } from "./search.js";
import { preferences } from "./shared.js";
import { clock, folderOf, length } from "./text.js";
import { Toolbar } from "./toolbar.js";

const [MAYBES, MORE, LISTED] = [20, 40, 60];
const WORDS = { match: "Match", maybe: "Maybe", right: "Accepted", wrong: "Rejected" };

export class Review {
  selected = null;
  /** The topic or label whose hits are shown. */
  query = null;
  running = 0;
  problem = null;
  /** Set while the search is loaded again with the same hits. */
  keepPlace = false;
  #items = new Map();
  #least = undefined;

  /** `redraw()` is the view's own: it calls `showHits`, or shows something else in the grid. */
  constructor(search, signal, { redraw, playerOptions, extraSpans = () => [] }) {
    Object.assign(this, { search, redraw, extraSpans });
    this.grid = new Grid(search, (item) => this.select(item, { play: true }), signal);
    [this.verdict, this.others] = [h(".verdict"), h(".others")];
    this.player = new Player(signal, {
      ...playerOptions,
      below: [this.verdict, playerOptions.below ?? this.others],
      timeline: {
        ...playerOptions.timeline,
        pick: (item) => this.select(item, { stay: true }),
        adjust: (start, end) => this.adjust({ start, end }),
      },
    });
    this.toolbar = new Toolbar(this);
    search.addEventListener("load", () => this.#loaded(), { signal });
    search.addEventListener("marks", () => this.refresh(), { signal });
    this.player.addEventListener("open", () => this.#drawTimeline());
  }

  get keys() {
    const press = (name) => () => this.toolbar.buttons[name].click();
    const move = (key) => this.select(this.grid.beside(this.selected, key) ?? this.selected, { play: true });
    return {
      Hits: [
        [["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"], "Choose a hit and play it", move],
        [["Home", "End"], "The first, the last", move],
        [["Enter"], "Play it again", () => this.select(this.selected, { play: true })],
        [["a"], "Accept it", () => this.judge("right")],
        [["x"], "Reject it", () => this.judge("wrong")],
        [["[", "]"], "Start or end it at this frame", (key) => this.#trim(key)],
        [
          ["z", "Shift+z"],
          "Undo, redo",
          (key) => this.revisit(key === "z" ? this.search.undo() : this.search.redo()),
        ],
        [["r"], "Search again, learning from the marks", press("run")],
        [["q"], "The next topic or label", () => this.#nextQuery()],
        [["b"], "Group by file", press("group")],
        [["e"], "Export", press("export")],
      ],
      Player: this.player.keys,
    };
  }

  /** Call once the view's elements exist. */
  start() {
    this.#loaded();
  }

  async run(least = this.#least) {
    [this.#least, this.problem] = [least, null];
    // Accepted hits count as matches, and would in the end crowd out all that is left to judge.
    const accepted = [...this.search.marks.values()].filter(({ role }) => role === "right").length;
    if (accepted)
      least = Math.max(
        least ?? 0,
        this.hits.filter(({ verdict }) => verdict === "match").length + accepted + MAYBES,
      );
    this.running++;
    this.refresh();
    if (!this.search.hits) this.redraw();
    try {
      await this.search.run(least);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.problem = error.message;
    } finally {
      this.running--;
      if (this.problem) this.redraw();
      this.refresh();
    }
  }

  /** One lasting item for each mark that is shown by itself, so that it can stay selected. */
  itemOf(mark) {
    if (!this.#items.has(mark.id)) this.#items.set(mark.id, { ...mark, mark: mark.id });
    return this.#items.get(mark.id);
  }

  get hits() {
    return (this.search.hits ?? []).filter((hit) => hit.query === this.query);
  }

  #loaded() {
    const place = this.selected;
    this.#items.clear();
    this.selected = null;
    if (!this.search.hits) this.#least = undefined;
    this.#settleQuery();
    this.redraw();
    const same = this.grid.items.find(
      (item) => this.keepPlace && item.file === place?.file && item.start === place.start,
    );
    const next =
      same ?? this.grid.items.find((item) => !this.search.marks.has(item.mark)) ?? this.grid.items[0];
    this.keepPlace = false;
    if (!same) this.grid.element.scrollTop = 0;
    if (next) this.select(next);
    else if (this.search.query.kind === "things") this.player.close();
    this.refresh();
  }

  #settleQuery() {
    const { queries } = this.search;
    if (!queries.includes(this.query)) this.query = queries[0] ?? null;
  }

  #nextQuery() {
    const { queries } = this.search;
    if (queries.length > 1) this.showQuery(queries[(queries.indexOf(this.query) + 1) % queries.length]);
  }

  showQuery(name) {
    this.query = name;
    this.search.dispatchEvent(new Event("load"));
  }

  showHits() {
    const { search, hits } = this;
    const problem = this.problem && h("p.note.failure", { role: "alert" }, prose(this.problem));
    if (!search.hits && this.running && !problem) return this.grid.showWaiting();
    if (!search.hits)
      return this.grid.show(
        [],
        problem || emptyState("search", "Not run yet", "Press R to run this search."),
      );
    const [matches, maybes] = ["match", "maybe"].map((verdict) =>
      hits.filter((hit) => hit.verdict === verdict),
    );
    const bound = new Set(hits.map((hit) => hit.mark));
    const judged = (role) =>
      [...search.marks.values()].filter(
        (mark) => mark.query === this.query && mark.role === role && !bound.has(mark.id),
      );
    const sections = [
      ...this.#sections("Matches", "", matches, "matches"),
      ...this.#sections("Maybes", "Only the next best; these may well be wrong", maybes, "maybes"),
      { title: "Accepted earlier", items: judged("right").map((mark) => this.itemOf(mark)) },
      {
        title: "Rejected",
        note: "Left out of results and exports",
        items: judged("wrong").map((mark) => this.itemOf(mark)),
      },
    ];
    const others = search.queries.filter((name) => name !== this.query);
    const notes = search.notes.filter((note) => !others.some((name) => note.startsWith(`${name}: `)));
    const none =
      !matches.length &&
      h(
        "p.note.none",
        h("strong", "No match. "),
        hits.length ? "These are only the nearest." : "Nothing came close.",
      );
    const more =
      hits.length >= (search.query.top ?? MAYBES) &&
      h(
        ".more",
        button("Show more maybes", () => this.#showMore()),
      );
    this.grid.show(
      sections,
      [
        problem,
        notes.length > 0 &&
          h(
            ".note",
            notes.map((note) => h("p", prose(note))),
          ),
        none,
      ],
      more,
    );
  }

  #sections(title, note, items, kind) {
    if (!preferences.get("grouped")) return [{ title, note, items, kind }];
    return [...Map.groupBy(items, (item) => item.file)].map(([path, own]) => {
      const file = this.search.files[path];
      return {
        title: `${title} in ${file.name}`,
        note: folderOf(file),
        items: own.sort((a, b) => a.start - b.start),
        kind,
      };
    });
  }

  async #showMore() {
    const last = this.hits.length;
    await this.run(last + MORE);
    this.select(this.hits[last] ?? this.hits.at(-1) ?? null);
  }

  /** With `play` it plays from its start; with `stay` the playhead is left alone; else its best moment shows. */
  select(item, { play = false, stay = false } = {}) {
    this.selected = item;
    this.grid.select(item);
    if (item && !stay) {
      const hit = this.#shown(item);
      const time = play ? hit.start : (hit.at ?? hit.start);
      this.player.open(this.search.files[item.file], { time, play, until: hit.end, hit });
    }
    this.#drawSelection();
  }

  /** An item as its mark has corrected it. */
  #shown(item) {
    const { start, end } = this.search.marks.get(item.mark) ?? item;
    return { ...item, start, end };
  }

  #markOn(item, changes) {
    const { query, file, start, end, region, at, box } = item;
    item.mark ??= newId();
    return {
      id: item.mark,
      query,
      file,
      start,
      end,
      region,
      at,
      box,
      ...this.search.marks.get(item.mark),
      ...changes,
    };
  }

  /** The same key again takes a judgement back. Rejecting an example deletes it. */
  judge(role) {
    const item = this.selected;
    if (!item || (item.role === "example" && role === "right")) return;
    const next = this.grid.items[this.grid.items.indexOf(item) + 1];
    const again = this.search.marks.get(item.mark)?.role === role;
    const mark = this.#markOn(item, { role });
    this.search.edit([[mark.id, again || item.role === "example" ? null : mark]]);
    if (!again && next) this.select(next, { play: item.role !== "example" });
  }

  /** To adjust a hit is also to accept it. */
  adjust({ start, end }) {
    const { selected: item, player } = this;
    const stretch = { start: player.snapped(start), end: player.snapped(end) };
    if (stretch.end <= stretch.start) return;
    const was = this.search.marks.get(item.mark)?.was ?? [item.start, item.end];
    const mark = this.#markOn(item, item.role === "example" ? stretch : { ...stretch, role: "right", was });
    this.search.edit([[mark.id, mark]]);
  }

  #trim(key) {
    if (!this.selected || !this.player.file.rate) return;
    const ends = key === "[" ? { start: this.player.time } : { end: this.player.outTime };
    this.adjust({ ...this.#shown(this.selected), ...ends });
  }

  revisit(ids) {
    const item = this.grid.items.find((one) => ids.includes(one.mark));
    if (item) this.select(item);
    else if (ids.length) this.redraw();
  }

  /** Bring all but the grid's layout up to date. */
  refresh() {
    this.#settleQuery();
    for (const item of this.grid.items) this.grid.refresh(item);
    this.toolbar.refresh();
    this.#drawSelection();
  }

  #drawSelection() {
    const item = this.selected;
    this.#drawTimeline();
    this.player.showHit(item && this.#shown(item));
    if (!item) return fill(this.verdict);
    const [{ start, end }, role] = [this.#shown(item), this.search.marks.get(item.mark)?.role];
    const judging = (label, own, options) =>
      Object.assign(
        button(label, () => this.judge(own), { ...options, kind: own }),
        { ariaPressed: role === own },
      );
    const word = item.role === "example" ? item.query : WORDS[item.verdict];
    fill(
      this.verdict,
      word && h(`span.tag.${item.verdict ?? "example"}`, word),
      h("span.range", end > 0 && `${clock(start, 2)} – ${clock(end, 2)}`),
      item.score !== undefined && h("span.muted.score", `score ${item.score.toFixed(2)}`),
      h(".spacer"),
      item.role === "example"
        ? button("Delete", () => this.judge("wrong"), { icon: "trash", key: "X" })
        : [
            judging("Accept", "right", { icon: "check", key: "A" }),
            judging("Reject", "wrong", { icon: "close", key: "X" }),
          ],
    );
  }

  #drawTimeline() {
    const path = this.player.file?.path;
    const own = (item) => item.file === path && item.role !== "example";
    const spans = [...new Set([...this.hits, ...this.grid.items])].filter(own).map((item) => {
      const { start, end } = this.#shown(item);
      return {
        start,
        end,
        item,
        lane: 0,
        colour: this.search.marks.get(item.mark)?.role ?? item.verdict ?? "maybe",
      };
    });
    this.player.timeline.show({ spans: [...this.extraSpans(path), ...spans], selected: this.selected });
    if (this.others.isConnected) this.#listOthers(spans);
  }

  /** The file's hits in order of time, as many as lie around the selected one. */
  #listOthers(spans) {
    spans.sort((a, b) => a.start - b.start);
    const first = Math.max(spans.findIndex(({ item }) => item === this.selected) - LISTED / 2, 0);
    const rows = spans
      .slice(first, first + LISTED)
      .map(({ start, end, item, colour }) =>
        h(
          `.other.${colour}`,
          { onclick: () => this.select(item, { play: true }), "aria-current": item === this.selected },
          h("span.range", `${clock(start)} – ${clock(end)}`),
          h("span.muted", length(end - start)),
          h("span.muted", WORDS[colour]),
        ),
      );
    fill(
      this.others,
      this.player.file?.rate && [h("h3", "In this file ", h("span.muted", spans.length)), rows],
    );
    const current = this.others.querySelector("[aria-current=true]");
    if (current) this.others.scrollTop = current.offsetTop - this.others.clientHeight / 2;
  }

  toggleGrouping() {
    preferences.set("grouped", !preferences.get("grouped"));
    this.redraw();
    this.grid.select(this.selected);
    this.refresh();
  }
}
