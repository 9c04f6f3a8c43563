// Export a search's hits in any format of the command line, or a report on them.

import { call, download } from "./api.js";
import { checkbox, choice, field, openDialog, secondsInput } from "./dialogs.js";
import { h } from "./dom.js";
import { preferences } from "./shared.js";

/** @import { Export, FormatView, ReportOptions } from "openapi" */
/** @import { Search } from "./search.js" */
/** @import { Fields } from "./types.js" */

const REMARKS = {
  hits: "Rejected hits are left out, and accepted ones count as matches.",
  examples: "As a table, or an ELAN or BORIS file, they can be imported again.",
  report: "A report counts these hits. If they may lack matches, the search runs again first.",
};

/** @param {Search} search */
export async function exportDialog(search) {
  const things = search.query.kind === "things";
  if (search.id === null) await search.stored();
  const [ofHits, report] = await Promise.all([
    call("get", "/formats"),
    call("get", "/searches/{search}/report", { search: search.id }),
  ]);
  /** @type {Omit<FormatView, "ranking">[]} */
  const formats = [...ofHits, { name: "report", description: report.description, suffix: "", options: [] }];
  /** @type {(name: string, option: FormatView["options"][number]) => boolean} */
  const heeds = (name, option) => formats.find((format) => format.name === name).options.includes(option);
  const subjects = { hits: "The hits of the last run", examples: "My examples and reviewed time" };
  const subject = choice("subject", search.hits ? subjects : { examples: subjects.examples });
  const ofExamples = () => !things && subject.value === "examples";
  const first = formats.find(({ name }) => name === preferences.get("format"))?.name ?? "csv";
  const extras = {
    maybes: checkbox("maybes", "Include the maybes", false, "This format cannot tell them from matches."),
    padding: field(
      "Padding at both ends, in seconds",
      secondsInput("padding"),
      "For clips and editors' timelines.",
    ),
    shots: field(
      "Reference shots",
      h("input", { type: "file", name: "shots", accept: ".csv" }),
      "Optional: a CSV table that maps times to shots.",
    ),
    report: h(
      ".row",
      field("As", choice("kind", report.formats)),
      Object.entries(report.options).map(([name, title]) => field(`${title}, s`, secondsInput(name))),
    ),
  };
  const remark = h("p.muted");
  /** @param {string} name */
  const choose = (name) => {
    extras.maybes.hidden = !heeds(name, "maybes") || ofExamples();
    extras.padding.hidden = !heeds(name, "padding");
    extras.shots.hidden = !heeds(name, "shots");
    extras.report.hidden = name !== "report";
    remark.textContent = REMARKS[name === "report" ? name : ofExamples() ? "examples" : "hits"];
    subject.disabled = name === "report";
  };
  const options = formats.map(({ name, description, suffix }) =>
    h(
      "label",
      h("input", {
        type: "radio",
        name: "format",
        value: name,
        checked: name === first,
        autofocus: name === first,
        onchange: () => choose(name),
      }),
      h("span", description),
      h("small", suffix),
    ),
  );
  /** @param {Fields} fields */
  const submit = async (fields) => {
    const format = fields.format.value;
    preferences.set("format", format);
    await search.stored();
    if (format === "report") {
      const given = Object.keys(report.options).map((name) => [
        name,
        Number(fields[name].value) || undefined,
      ]);
      /** @type {ReportOptions} */
      const chosen = Object.fromEntries(given);
      chosen.format = /** @type {ReportOptions["format"]} */ (fields.kind.value);
      await download("post", "/searches/{search}/report", { search: search.id }, chosen);
      return search.reload();
    }
    /** @type {Export} */
    const settings = { format, examples: ofExamples() };
    if (heeds(format, "maybes")) settings.maybes = fields.maybes.checked;
    if (heeds(format, "padding")) settings.padding = Number(fields.padding.value);
    if (heeds(format, "shots")) settings.shots = await fields.shots.files[0]?.text();
    return download("post", "/searches/{search}/export", { search: search.id }, settings);
  };
  subject.onchange = () => choose(subject.form.format.value);
  choose(first);
  const body = [
    !things && field("What", subject),
    remark,
    h(".formats", options),
    h(".extras", Object.values(extras)),
  ];
  openDialog({ title: "Export", body, confirm: "Export", submit, kind: "wide" });
}
