// Add footage: choose a folder on the server's computer, and follow the work.

import { call, get, post } from "./api.js";
import { checkbox, field, openDialog, refuse } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { followIndexing, isAdding, preferences, shared } from "./shared.js";
import { counted, dotted, length, lines } from "./text.js";

const CHANNELS = {
  keypoints: "Logos, signs, buildings",
  appearance: "Things that look alike",
  meaning: "Kinds of things, and words",
  motion: "Actions",
};

/** A field for a path, over a list of folders to walk through. */
export function folderPicker(label, start) {
  const input = h("input", {
    name: "path",
    required: true,
    autofocus: true,
    spellcheck: false,
    autocomplete: "off",
  });
  const list = h(".folders");
  let edits = 0;
  input.addEventListener("input", () => edits++);
  async function browse(path) {
    const before = edits;
    const { path: own, parent, folders } = await get("/folders", { path });
    if (edits === before) input.value = own;
    const entry = (name, target, icon) =>
      button(name, () => browse(target).then(() => input.focus()), { icon });
    fill(
      list,
      parent && entry("Up", parent, "up"),
      Object.entries(folders).map(([name, target]) => entry(name, target, "folder")),
    ).scrollTop = 0;
  }
  browse(start)
    .catch(() => browse())
    .then(() => !edits && document.activeElement === input && input.select());
  return [field(label, input), list];
}

function parseRegions(text) {
  const regions = lines(text).map((line) => {
    const [name, numbers = ""] = line.split("=");
    const box = numbers.split(",").map(Number);
    if (box.length !== 4 || box.some(Number.isNaN))
      refuse(`“${line}” is not a region such as left=0,0,640,480.`);
    return [name.trim(), box];
  });
  if (new Set(regions.map(([name]) => name)).size < regions.length)
    refuse("Give each region a name of its own.");
  return regions.length ? Object.fromEntries(regions) : undefined;
}

export function addDialog() {
  const { channels: own, default_channels: usual } = shared.library;
  const channels = usual.map((name) => {
    const element = checkbox(name, name, !own.length || own.includes(name), CHANNELS[name]);
    element.firstChild.disabled = own.includes(name);
    return element;
  });
  const more = h(
    "details",
    h("summary", "More options"),
    h(".channels", channels),
    h(
      ".row",
      field("Leave out", h("textarea", { name: "exclude", rows: 2, placeholder: "*/proxies/*" })),
      field(
        "Index regions apart",
        h("textarea", { name: "regions", rows: 2, placeholder: "left=0,0,640,480" }),
      ),
    ),
    h(
      ".row",
      field(
        "Rate of numbered frames",
        h("input", { name: "rate", type: "number", min: 0, step: "any", placeholder: "frames a second" }),
      ),
      field("Preset of the instance paper", h("input", { name: "preset", placeholder: "two280px" })),
    ),
    checkbox("join", "Join a camera's numbered parts into one recording", false),
  );
  const submit = async (fields) => {
    const addition = {
      paths: [fields.path.value.trim().replace(/^"(.*)"$/, "$1")],
      channels: usual.filter((name) => fields[name].checked),
      exclude: lines(fields.exclude.value),
      regions: parseRegions(fields.regions.value),
      frame_rate: Number(fields.rate.value) || undefined,
      preset: fields.preset.value.trim() || undefined,
      join_parts: fields.join.checked,
    };
    if (!addition.channels.length && !addition.preset && !own.length) refuse("Choose at least one channel.");
    await followIndexing(await post("/indexing", addition));
    preferences.set("folder", addition.paths[0]);
  };
  const body = [
    folderPicker("Folder or file", preferences.get("folder") ?? undefined),
    h("p.muted", "Your files stay where they are, and are only read."),
    more,
  ];
  openDialog({ title: "Add footage", body, confirm: "Add", submit });
}

function outcome({ state, indexed, unchanged, skipped, seconds }) {
  if (state === "failed") return "Adding failed.";
  if (state === "cancelled") return "Cancelled. What was indexed stays; add the folder again to carry on.";
  return dotted(
    `Indexed ${counted(indexed, "file")} in ${length(seconds)}`,
    unchanged && `${unchanged} unchanged`,
    skipped && `${skipped} skipped`,
  );
}

let dismissed = null;

export function progressPanel(signal) {
  const [bar, headline, detail] = [h("progress", { "aria-label": "Indexing" }), h("strong"), h("span.muted")];
  const cancel = button("Cancel", async () => followIndexing(await call("DELETE", "/indexing")));
  const hide = () => ([dismissed, element.hidden] = [JSON.stringify(shared.indexing), true]);
  const dismiss = button("Dismiss", hide, { icon: "close", bare: true });
  const element = h(".progress", { role: "status" }, h(".names", headline, detail), cancel, dismiss, bar);
  const draw = () => {
    const status = shared.indexing;
    const { state, share, seconds_left: secondsLeft } = status;
    if (isAdding()) dismissed = null;
    [element.hidden, element.dataset.state] = [
      state === "idle" || JSON.stringify(status) === dismissed,
      state,
    ];
    if (element.hidden) return;
    [bar.hidden, cancel.hidden, dismiss.hidden] = [!isAdding(), !isAdding(), isAdding()];
    cancel.disabled = state === "cancelling";
    if (share) bar.value = share;
    else bar.removeAttribute("value");
    const left = secondsLeft && `about ${length(secondsLeft)} left`;
    headline.textContent =
      state === "running" ? `Adding ${status.paths.join(", ")}` : isAdding() ? "Stopping…" : outcome(status);
    detail.textContent = isAdding()
      ? dotted(
          share ? `${Math.floor(100 * share)}%` : "Getting ready",
          left,
          status.file,
          "you can search meanwhile",
        )
      : status.messages?.join(" ");
  };
  shared.addEventListener("indexing", draw, { signal });
  draw();
  return element;
}
