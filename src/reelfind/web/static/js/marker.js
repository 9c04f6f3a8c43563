// Marking an example while watching.

import { toast } from "./dialogs.js";
import { button, fill, h, leaveField, pressed, swatch } from "./dom.js";
import { LABEL_COLOURS } from "./labels.js";
import { isReviewed } from "./search.js";
import { shared } from "./shared.js";
import { clock } from "./text.js";

/** @import { Mark } from "openapi" */
/** @import { Player } from "./player.js" */
/** @import { Stretch } from "./types.js" */

/** The in and out points, and the label that they are about to get. */
export class Marker {
  /** @type {Partial<Stretch>} */
  range = {};

  /** @param {(example: Pick<Mark, "query" | "start" | "end" | "region">) => void} add */
  constructor(add) {
    this.add = add;
    this.labels = h("datalist", { id: "labels" });
    this.label = h("input", {
      "aria-label": "Label",
      placeholder: "Label",
      list: "labels",
      maxLength: shared.rules.longest_name,
      autocomplete: "off",
    });
    this.region = h("select", {
      "aria-label": "Region",
      hidden: true,
      onchange: () => {
        this.player.showRegion(this.region.value);
        this.region.blur();
      },
    });
    this.shortcuts = h(".shortcuts");
    this.points = {
      start: button("In", () => this.setPoint("start"), { key: "I", kind: "point" }),
      end: button("Out", () => this.setPoint("end"), { key: "O", kind: "point" }),
    };
    /** @param {Event} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.commit(this.label.value.trim());
    };
    this.element = h(
      "form.marker",
      { onsubmit },
      h(".segments", Object.values(this.points)),
      this.region,
      this.label,
      this.labels,
      button("Add example", undefined, { type: "submit", key: "↵" }),
      button("Reviewed", () => this.commitReviewed(), { key: "V" }),
      this.shortcuts,
    );
  }

  /** @param {Player} player */
  follow(player) {
    this.player = player;
    player.addEventListener("open", () => {
      const regions = Object.keys(player.file.regions ?? {});
      const options = regions.map((name) => h("option", { value: name }, name));
      fill(this.region, options).hidden = !regions.length;
      player.showRegion(player.region ?? regions[0]);
      this.clear();
    });
    player.addEventListener("region", () => {
      this.region.value = player.region;
    });
  }

  nextRegion() {
    const { options, selectedIndex } = this.region;
    if (options.length) this.player.showRegion(options[(selectedIndex + 1) % options.length].value);
  }

  /**
   * The labels in use are offered while typing, and those in the first nine places get a digit each.
   * @param {string[]} places
   */
  offer(places) {
    const names = places.filter(Boolean);
    fill(
      this.labels,
      names.map((value) => h("option", { value })),
    );
    const shortcuts = places.slice(0, 9).map((name, index) => {
      const element = name && button(name, () => this.commit(name), { key: String(index + 1) });
      element?.prepend(swatch(LABEL_COLOURS[index]));
      return element;
    });
    fill(this.shortcuts, shortcuts);
  }

  /** @param {"start" | "end"} name */
  setPoint(name) {
    if (!this.player.file?.rate) return;
    const range = { ...this.range, [name]: name === "start" ? this.player.time : this.player.outTime };
    this.#show(range.end <= range.start ? { [name]: range[name] } : range);
  }

  get started() {
    return this.range.start !== undefined || this.range.end !== undefined;
  }

  clear() {
    this.#show({});
  }

  /**
   * A missing out point is the playhead. Reviewed time without an in point begins with the file.
   * Without a label it asks for one, and offers the last.
   */
  commit(label = "") {
    if (!this.player.file?.rate) return;
    const { start = isReviewed(label) && this.started ? 0 : undefined, end = this.player.outTime } =
      this.range;
    if (start === undefined || end <= start)
      return toast("Mark where it starts with I, and where it ends with O.");
    this.#show({ start, end });
    if (!label) {
      this.label.focus();
      return this.label.select();
    }
    if (!isReviewed(label)) this.label.value = label;
    this.add({ query: label, start, end, region: this.player.region });
    leaveField();
    this.clear();
  }

  commitReviewed() {
    this.commit(shared.rules.reviewed_label);
  }

  /** @param {Partial<Stretch>} range */
  #show(range) {
    this.range = range;
    this.player.timeline.show({ range });
    for (const name of /** @type {const} */ (["start", "end"])) {
      const point = this.points[name];
      point.firstChild.textContent = range[name] === undefined ? point.ariaLabel : clock(range[name], 2);
      pressed(point, range[name] !== undefined);
    }
  }
}
