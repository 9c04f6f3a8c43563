// What lies under the player: the selected hit's verdict, and the file's other hits.

import { button, fill, h } from "./dom.js";
import { clock, length } from "./text.js";

const LISTED = 60;
const WORDS = { match: "Match", maybe: "Maybe", right: "Accepted", wrong: "Rejected" };

/** `role` is that of the mark on the item; `judge(role)` hears of the buttons. */
export function drawVerdict(element, item, role, judge) {
  if (!item) return fill(element);
  const judging = (label, own, options) =>
    Object.assign(
      button(label, () => judge(own), { ...options, kind: own }),
      { ariaPressed: role === own },
    );
  const word = item.role === "example" ? item.query : WORDS[item.verdict];
  fill(
    element,
    word && h(`span.tag.${item.verdict ?? "example"}`, word),
    h("span.range", item.end > 0 && `${clock(item.start, 2)} – ${clock(item.end, 2)}`),
    item.score !== undefined && h("span.muted.score", `score ${item.score.toFixed(2)}`),
    h(".spacer"),
    item.role === "example"
      ? button("Delete", () => judge("wrong"), { icon: "trash", key: "X" })
      : [
          judging("Accept", "right", { icon: "check", key: "A" }),
          judging("Reject", "wrong", { icon: "close", key: "X" }),
        ],
  );
}

/** The timeline's spans in order of time, as many as lie around the selected one. */
export function listSpans(element, spans, selected, choose) {
  const ordered = spans.toSorted((a, b) => a.start - b.start);
  const first = Math.max(ordered.findIndex(({ item }) => item === selected) - LISTED / 2, 0);
  const row = ({ start, end, item, colour }) =>
    h(
      `.other.${colour}`,
      { onclick: () => choose(item), "aria-current": item === selected },
      h("span.range", `${clock(start)} – ${clock(end)}`),
      h("span.muted", length(end - start)),
      h("span.muted", WORDS[colour]),
    );
  const heading = h("h3", "In this file ", h("span.muted", spans.length));
  fill(element, spans.length > 0 && [heading, ordered.slice(first, first + LISTED).map(row)]);
  const current = element.querySelector("[aria-current=true]");
  if (current) element.scrollTop = current.offsetTop - element.clientHeight / 2;
}
