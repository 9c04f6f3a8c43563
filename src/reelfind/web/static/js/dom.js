// Elements are only ever built from nodes and text, never from markup, so names and labels stay text.

/** @import { Child, ElementOf, Properties } from "./types.js" */

/**
 * `h("a.button.quiet", {href, onclick}, ...children)`. False and missing children are left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {...(Child | Properties<ElementOf<Selector>>)} children
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined) continue;
    if (name.includes("-") || name === "list") element.setAttribute(name, value);
    else Reflect.set(element, name, value);
  }
  return /** @type {ElementOf<Selector>} */ (fill(element, .../** @type {Child[]} */ (children)));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const flat = /** @type {unknown[]} */ (children).flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(.../** @type {(Node | string)[]} */ (flat));
  return element;
}

/**
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Record<string, string | number>} style
 */
export function setStyle(element, style) {
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, String(value));
  return element;
}

/**
 * Place an element over its parent by a box in fractions.
 * @param {HTMLElement} element
 * @param {number[]} box
 */
export function placeBox(element, [x, y, width, height]) {
  const percent = (value = 0) => `${100 * value}%`;
  return setStyle(element, {
    left: percent(x),
    top: percent(y),
    width: percent(width),
    height: percent(height),
  });
}

const ICONS = {
  action: "M2 12h4l3-8 6 16 3-8h4",
  back: "M18 6l-8 6 8 6zM6 6v12",
  box: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  brush: "M20 4l-9 9M11 13c-3-1-5 1-5 3s-1 3-3 4c5 1 9-1 9-5z",
  check: "M5 12.5l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  drive: "M3 13h18v6H3zM3 13l3-8h12l3 8M17 16h.01",
  eraser: "M9 20l-5-5L15 4l6 6-10 10zM9 20h11M9 10l6 6",
  film: "M4 4h16v16H4zM8 4v16M16 4v16M4 9h4M4 15h4M16 9h4M16 15h4",
  folder: "M3 6h6l2 2h10v11H3z",
  forward: "M6 6l8 6-8 6zM18 6v12",
  group: "M4 4h9M4 8h4v3H4zM12 8h4v3h-4zM4 15h9M4 19h4M12 19h4",
  keyboard: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8",
  label: "M4 4h8l9 9-8 8-9-9zM8.5 8.5h.01",
  menu: "M4 7h16M4 12h16M4 17h16",
  muted: "M4 10v4h4l5 4V6l-5 4zM17 10l4 4M21 10l-4 4",
  options: "M4 8h9M17 8h3M4 16h3M11 16h9M15 5v6M9 13v6",
  pause: "M8 5v14M16 5v14",
  picture: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.01",
  play: "M8 5l11 7-11 7z",
  plus: "M12 5v14M5 12h14",
  refine: "M20 12a8 8 0 1 1-2.6-5.9M20 4v5h-5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  sound: "M4 10v4h4l5 4V6l-5 4zM17 9a4.5 4.5 0 0 1 0 6",
  theme: "M4 12a8 8 0 1 0 16 0 8 8 0 1 0-16 0M12 4v16M12 8l5-2M12 13l7.5-3M12 18l7.5-3",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 4L4 9l5 5M4 9h10a5.5 5.5 0 0 1 0 11h-3",
  up: "M12 19V5M6 11l6-6 6 6",
  upload: "M12 16V5M7 9l5-5 5 5M5 20h14",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

/** @typedef {{icon?: IconName, key?: string, bare?: boolean, kind?: string, type?: "button" | "submit"}} ButtonOptions */

/**
 * With `bare`, only the icon shows. A mouse click leaves the focus where the keys work.
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} [onclick]
 * @param {ButtonOptions} [options]
 */
export function button(label, onclick, { icon: name, key, bare, kind, type = "button" } = {}) {
  return h(
    "button",
    {
      className: [bare && "bare", kind].filter(Boolean).join(" "),
      type,
      onclick,
      onmousedown: (event) => type === "button" && !targetOf(event).closest("dialog") && leaveFields(event),
      title: key ? `${label} (${key})` : bare ? label : undefined,
      "aria-label": label,
    },
    name && icon(name),
    !bare && h("span.label", label),
    key && !bare && h("kbd", key),
  );
}

/** @param {string} colour */
export const swatch = (colour) => setStyle(h("span.swatch"), { background: `var(--${colour})` });

/** @param {Event} event */
export const targetOf = (event) => /** @type {HTMLElement} */ (event.target);

export const leaveField = () => /** @type {HTMLElement} */ (document.activeElement)?.blur();

/** @param {Event} event */
function leaveFields(event) {
  event.preventDefault();
  leaveField();
}

/**
 * Show a button as pressed or not.
 * @param {HTMLButtonElement} element
 * @param {unknown} on
 */
export function pressed(element, on) {
  element.ariaPressed = String(Boolean(on));
  return element;
}

/**
 * The server's messages quote commands in backticks.
 * @param {string} text
 */
export function prose(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

/**
 * @param {IconName} name
 * @param {string} title
 * @param {Child} text
 * @param {...Child} others
 */
export function emptyState(name, title, text, ...others) {
  return h(".empty", icon(name), h("h2", title), h("p", text), ...others);
}

/**
 * Resolves with the files that the user picks, and never if they pick none.
 * @param {string} accept
 * @returns {Promise<File[]>}
 */
export function pickFiles(accept, multiple = false) {
  return new Promise((resolve) => {
    const input = h("input", { type: "file", accept, multiple });
    input.onchange = () => resolve([...input.files]);
    input.click();
  });
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * Follow a pointer that has just gone down, until it is lifted.
 * @param {PointerEvent} event
 * @param {(moved: PointerEvent) => void} move
 * @param {() => void} [end]
 */
export function drag(event, move, end) {
  const target = /** @type {HTMLElement} */ (event.currentTarget);
  target.setPointerCapture(event.pointerId);
  target.addEventListener("pointermove", move);
  const finish = () => {
    target.removeEventListener("pointermove", move);
    end?.();
  };
  target.addEventListener("lostpointercapture", finish, { once: true });
}
