// Export a search's hits in any format of the command line, or a report on them.

import { download, get } from "./api.js";
import { checkbox, choice, field, openDialog, secondsInput } from "./dialogs.js";
import { h } from "./dom.js";
import { preferences } from "./shared.js";

const REPORT_FORMATS = { xlsx: "Spreadsheet", csv: "CSV", json: "JSON", png: "Timeline plot" };

const REMARKS = {
  hits: "Rejected hits are left out, and accepted ones count as matches.",
  examples: "As a table, or an ELAN or BORIS file, they can be imported again.",
  report: "A report searches again, with your marks, in all that the library holds now.",
};

export async function exportDialog(search) {
  const things = search.query.kind === "things";
  const report = {
    name: "report",
    description: things ? "Screen-time report" : "Counts and durations report",
    suffix: "",
  };
  const formats = [...(await get("/formats")), report];
  const subjects = { hits: "The hits of the last run", examples: "My examples and reviewed time" };
  const subject = choice("subject", search.hits ? subjects : { examples: subjects.examples });
  const ofExamples = () => !things && subject.value === "examples";
  const first = formats.find(({ name }) => name === preferences.get("format"))?.name ?? "csv";
  const extras = {
    maybes: checkbox("maybes", "Include the maybes", false, "This format cannot tell them from matches."),
    padding: field(
      "Padding at both ends, in seconds",
      secondsInput("padding", 0),
      "For clips and editors' timelines.",
    ),
    shots: field(
      "Reference shots",
      h("input", { type: "file", name: "shots", accept: ".csv" }),
      "Optional: a CSV table that maps times to shots.",
    ),
    report: h(
      ".row",
      field("As", choice("kind", REPORT_FORMATS, "xlsx")),
      things
        ? [
            field("Shortest appearance, s", secondsInput("shortest", 0)),
            field("Longest gap bridged, s", secondsInput("gap", 0)),
          ]
        : field("Time bins, s", secondsInput("bin")),
    ),
  };
  const remark = h("p.muted");
  const choose = (name) => {
    const plain = name !== "report" && !formats.find((format) => format.name === name).ranking;
    const shown = {
      maybes: plain && !ofExamples(),
      padding: plain,
      shots: name === "trec",
      report: name === "report",
    };
    for (const [extra, element] of Object.entries(extras)) element.hidden = !shown[extra];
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
  const submit = async (fields) => {
    const [format, number] = [fields.format.value, (name) => Number(fields[name]?.value) || undefined];
    preferences.set("format", format);
    await search.stored();
    if (format === "report") {
      return download("POST", `${search.path}/report`, {
        format: fields.kind.value,
        shortest: number("shortest"),
        gap: number("gap"),
        bin: number("bin"),
      });
    }
    const settings = extras.padding.hidden
      ? {}
      : { maybes: fields.maybes.checked, padding: number("padding") };
    const shots = format === "trec" ? await fields.shots.files[0]?.text() : undefined;
    return download("POST", `${search.path}/export`, { format, examples: ofExamples(), ...settings, shots });
  };
  subject.onchange = () => choose(subject.form.elements.format.value);
  choose(first);
  const body = [
    !things && field("What", subject),
    remark,
    h(".formats", options),
    h(".extras", Object.values(extras)),
  ];
  openDialog({ title: "Export", body, confirm: "Export", submit, kind: "wide" });
}
