// How a search is run: the method, and the part of the library to search.

import { call } from "./api.js";
import { checkbox, choice, field, openDialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { isAdding, shared } from "./shared.js";
import { clock, lines } from "./text.js";

/** @import { Query } from "openapi" */
/** @import { Search } from "./search.js" */
/** @import { Fields } from "./types.js" */

/**
 * A field for one of a query's limits, which suggests what the library has.
 * @param {"recorded" | "camera"} name
 * @param {Query} query
 */
export function provenanceInput(name, query) {
  const placeholder = name === "recorded" ? "2019..2021" : "Any";
  return h("input", { name, placeholder, list: name, autocomplete: "off", value: query.limits[name] ?? "" });
}

/** The page holds one list of suggestions for each such field. */
export function suggestProvenance() {
  const lists = /** @type {const} */ (["recorded", "camera"]).map((id) => h("datalist", { id }));
  const draw = async () => {
    const found = await call("get", "/provenance");
    for (const [index, values] of [found.years, found.cameras].entries())
      fill(
        lists[index],
        values.map((value) => h("option", { value })),
      );
  };
  document.body.append(...lists);
  shared.addEventListener("library", () => isAdding() || draw());
  draw();
}

/**
 * @param {Search} search
 * @param {() => void} changed
 */
export function optionsDialog(search, changed) {
  const { query } = search;
  const { paths, start, end } = query.limits;
  /** @type {(name: string, value: number | string, placeholder: string) => HTMLElement} */
  const time = (name, value, placeholder) =>
    h("input", {
      name,
      placeholder,
      value: typeof value === "string" ? value : value ? clock(value, 3) : "",
    });
  const pairs = Object.entries(query.options).map((pair) => pair.join("="));
  const body = [
    field(
      "Search only in",
      h("textarea", { name: "paths", rows: 2, value: paths.join("\n"), placeholder: "The whole library" }),
      "Files, folders, folders' names or patterns such as *.mxf, one to a line.",
    ),
    h(
      ".row",
      field("From", time("start", start, "0:00")),
      field("To", time("end", end, "The end of each file, or a timecode")),
    ),
    h(
      ".row",
      field("Recorded", provenanceInput("recorded", query)),
      field("Camera", provenanceInput("camera", query)),
    ),
    h(
      ".row",
      field(
        "At most",
        h("input", {
          name: "top",
          type: "number",
          min: "1",
          value: String(query.top ?? ""),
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
      field("Method", choice("method", shared.rules.kinds[query.kind].methods, query.method)),
      field(
        "Its options",
        h("input", { name: "options", value: pairs.join(" "), placeholder: "name=value" }),
      ),
    ),
  ];
  /** @param {Fields} fields */
  const submit = async (fields) => {
    /** @type {Query} */
    const chosen = {
      ...query,
      limits: { paths: lines(fields.paths.value) },
      top: Number(fields.top.value) || null,
      labels: lines(fields.labels?.value ?? ""),
      exact: fields.exact?.checked ?? false,
      complete: fields.complete?.checked ?? false,
      method: fields.method.value,
    };
    const [start, end, options] = [fields.start.value, fields.end.value, fields.options.value];
    const [recorded, camera] = [fields.recorded.value, fields.camera.value];
    await search.setQuery(
      await call("post", "/searches/options", {}, { query: chosen, start, end, options, recorded, camera }),
    );
    changed();
  };
  openDialog({ title: "Options", body, confirm: "Apply", submit });
}
