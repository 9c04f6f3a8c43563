// Dialogs, their fields, and passing messages.

import { ApiError } from "./api.js";
import { button, fill, h, prose } from "./dom.js";

/** @import { Child, Fields } from "./types.js" */

/**
 * A failure stays longer, and gives way only to a message with the same text or the same `replacing`.
 * @param {string} message
 */
export function toast(message, { failure = false, replacing = message } = {}) {
  const element = h(
    failure ? ".toast.failure" : ".toast",
    { "data-about": replacing },
    h("span", prose(message)),
  );
  const tray = document.getElementById("toasts");
  for (const other of [...tray.children]) {
    if (!other.matches(".failure") || other.getAttribute("data-about") === replacing) other.remove();
  }
  element.append(button("Dismiss", () => element.remove(), { icon: "close", bare: true }));
  tray.append(element);
  setTimeout(() => element.remove(), failure ? 15_000 : 4000);
}

/**
 * Show a form. `submit(fields)` may be slow; if the server refuses, the dialog stays open and says why.
 * Without `submit` there is only a way to close it.
 * @param {object} dialog
 * @param {string} dialog.title
 * @param {Child} dialog.body
 * @param {string} [dialog.confirm]
 * @param {(fields: Fields) => Promise<unknown>} [dialog.submit]
 * @param {string} [dialog.kind]
 * @param {Child} [dialog.others]
 */
export function openDialog({ title, body, confirm, submit, kind = "", others }) {
  const problem = h("p.problem", { role: "alert" });
  const main =
    submit && button(confirm, undefined, { type: "submit", kind: kind === "danger" ? kind : "primary" });
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (main.disabled) return;
    fill(problem);
    [main.disabled, main.ariaBusy] = [true, "true"];
    try {
      await submit(/** @type {Fields} */ (/** @type {unknown} */ (form.elements)));
      dialog.close();
    } catch (error) {
      if (!(error instanceof ApiError && dialog.open)) throw error;
      fill(problem, prose(error.message));
    } finally {
      [main.disabled, main.ariaBusy] = [false, "false"];
    }
  };
  const close = button(submit ? "Cancel" : "Close", () => dialog.close());
  const form = h(
    "form",
    { onsubmit },
    h("h2", title),
    h(".body", body),
    problem,
    h("footer", others, h(".spacer"), close, main),
  );
  const dialog = h("dialog", { className: kind, "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {boolean} checked
 * @param {string} [hint]
 */
export function checkbox(name, label, checked, hint) {
  return h(
    "label.check",
    h("input", { type: "checkbox", name, checked }),
    h("span", label, hint && h("small", hint)),
  );
}

/**
 * @param {string} name
 * @param {Record<string, string>} options
 * @param {string} [chosen]
 */
export function choice(name, options, chosen) {
  return h(
    "select",
    { name },
    Object.entries(options).map(([value, label]) =>
      h("option", { value, selected: value === chosen }, label),
    ),
  );
}

/** @param {string} name */
export const secondsInput = (name) => h("input", { type: "number", name, min: "0", step: "any" });
