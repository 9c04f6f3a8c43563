// How a search is run: the method, and the part of the library to search.

import { checkbox, choice, field, openDialog, refuse } from "./dialogs.js";
import { h } from "./dom.js";
import { clock, lines, parseClock } from "./text.js";

const METHODS = {
  things: {
    fused: "All that the library has",
    keypoints: "Keypoints: rigid, textured things",
    appearance: "Appearance: the same look",
    meaning: "Meaning: the same kind of thing",
    votes: "votes (the instance paper)",
    "votes-exact": "votes-exact (the instance paper)",
  },
  actions: {
    fused: "All that the library has",
    exhaustive: "exhaustive (the action paper)",
    hamming: "hamming (the action paper)",
    probe: "probe (the action paper)",
    "probe-expand": "probe-expand (the action paper)",
  },
};

export function optionsDialog(search, changed) {
  const { query } = search;
  const { paths, start, end } = query.limits;
  const time = (name, value, placeholder) =>
    h("input", { name, placeholder, value: value ? clock(value, 3) : "" });
  const pairs = Object.entries(query.options).map((pair) => pair.join("="));
  const body = [
    field(
      "Search only in",
      h("textarea", { name: "paths", rows: 2, value: paths.join("\n"), placeholder: "The whole library" }),
      "Files, folders or patterns such as *.mxf, one to a line.",
    ),
    h(
      ".row",
      field("From", time("start", start, "0:00")),
      field("To", time("end", end, "The end of each file")),
    ),
    h(
      ".row",
      field(
        "At most",
        h("input", {
          name: "top",
          type: "number",
          min: 1,
          value: query.top ?? "",
          placeholder: "Every match",
        }),
      ),
      query.kind === "actions" &&
        field(
          "Only these labels",
          h("textarea", {
            name: "labels",
            rows: 1,
            value: query.labels.join("\n"),
            placeholder: "All; or one to a line",
          }),
        ),
    ),
    query.kind === "things"
      ? checkbox(
          "exact",
          "Exact ends",
          query.exact,
          "Reads the video near each hit's ends, to give them to the frame. Slower.",
        )
      : checkbox(
          "complete",
          "The examples' files are fully labelled",
          query.complete,
          "All their unlabelled time then counts as not the action.",
        ),
    h(
      ".row",
      field("Method", choice("method", METHODS[query.kind], query.method)),
      field(
        "Its options",
        h("input", { name: "options", value: pairs.join(" "), placeholder: "name=value" }),
      ),
    ),
  ];
  const submit = async (fields) => {
    const limits = {
      paths: lines(fields.paths.value),
      start: parseClock(fields.start.value),
      end: parseClock(fields.end.value) || null,
    };
    if (![fields.start, fields.end].every(({ value }) => parseClock(value) >= 0))
      refuse("Give times as seconds, or as 1:30.");
    if (limits.end !== null && limits.end <= limits.start) refuse("The time range must end after it starts.");
    const options = fields.options.value
      .split(/\s+/)
      .filter(Boolean)
      .map((pair) => pair.split("="));
    if (options.some((pair) => pair.length !== 2)) refuse("Give each option as name=value.");
    const [exact, complete] = [fields.exact?.checked ?? false, fields.complete?.checked ?? false];
    await search.setQuery({
      ...query,
      limits,
      top: Number(fields.top.value) || null,
      labels: lines(fields.labels?.value ?? ""),
      exact,
      complete,
      method: fields.method.value,
      options: Object.fromEntries(options),
    });
    changed();
  };
  openDialog({ title: "Options", body, confirm: "Apply", submit });
}
