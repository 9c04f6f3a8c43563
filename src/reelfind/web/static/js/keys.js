// The keyboard. A view lists its keys as {group: [[keys, what they do, action], ...]}, which is also the help.

import { openDialog } from "./dialogs.js";
import { h, targetOf } from "./dom.js";

/** @import { KeyGroups } from "./types.js" */

/** @type {Record<string, string>} */
const SHOWN = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const REPEATING = /^(Arrow|Page|[,.<>jl+=-]$)/;

/** @param {KeyboardEvent} event */
function nameOf(event) {
  if (event.key === " ") return "Space";
  if (!/^[a-z]$/i.test(event.key)) return event.key;
  return (event.shiftKey ? "Shift+" : "") + event.key.toLowerCase();
}

/**
 * `current()` gives the groups in force. A key written "g l" is g, and then l.
 * @param {() => KeyGroups} current
 */
export function listenForKeys(current) {
  let previous = "";
  addEventListener("keydown", (event) => {
    const target = targetOf(event);
    const name = nameOf(event);
    if (event.defaultPrevented || document.querySelector("dialog[open]") || name === "Shift") return;
    if (target.matches("input, textarea, select")) return name === "Escape" && target.blur();
    if (target.matches("button, a, summary") && (name === "Enter" || name === "Space")) return;
    // Brackets need AltGr or Option on many keyboards.
    if ((event.ctrlKey || event.metaKey || event.altKey) && !/^((Shift\+)?z|[[\]])$/.test(name)) return;
    if (event.metaKey && !name.endsWith("z")) return;
    const bindings = Object.values(current()).flat();
    /** @param {string} wanted */
    const find = (wanted) => bindings.find(([keys]) => keys.includes(wanted));
    const binding = find(`${previous} ${name}`) ?? find(name);
    previous = binding ? "" : name;
    if (!binding) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.test(name)) binding[2](name);
  });
}

/** @param {KeyGroups} groups */
export function showKeys(groups) {
  /** @param {string} key */
  const cap = (key) =>
    key
      .split(" ")
      .map((one) =>
        h(
          "kbd",
          SHOWN[one] ?? one.replace(/\b[a-z]/g, (letter) => letter.toUpperCase()).replace("Shift+", "⇧"),
        ),
      );
  /** @param {string[]} keys */
  const caps = (keys) => (keys.length > 4 ? [cap(keys[0]), "…", cap(keys.at(-1))] : keys.map(cap));
  const body = Object.entries(groups).map(([title, bindings]) =>
    h(
      "section",
      h("h3", title),
      h(
        "dl",
        bindings.map(([keys, text]) => [h("dt", caps(keys)), h("dd", text)]),
      ),
    ),
  );
  openDialog({ title: "Keys", body: h(".groups", body), kind: "keys" });
}
