// Say which part of an example picture shows the thing: draw a box, or paint a mask.

import { call, maskAddress, pictureAddress, request } from "./api.js";
import { openDialog } from "./dialogs.js";
import { button, clamp, drag, h, placeBox, pressed, setStyle } from "./dom.js";

/** @import { Box, Picture } from "openapi" */

/** @typedef {{width: number, height: number}} Size */

const PAINT = "rgb(255 176 32)";
const LEAST_BOX = 4;
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * A stored picture's preview, and its full size, in which boxes are measured.
 * @param {Picture} picture
 */
export async function loadPicture(picture) {
  const url = pictureAddress(picture);
  const response = await request(url);
  await response.blob(); // the browser keeps only what has been read
  const [width, height] = ["Width", "Height"].map((name) => Number(response.headers.get(`Picture-${name}`)));
  return { url, width, height };
}

/** @type {(box: Box, size: Size) => number[]} */
export const inFractions = (box, { width, height }) =>
  box.map((value, index) => value / (index % 2 ? height : width));

/** @type {(box: Box, size: Partial<Size>) => Box} */
export const inPixels = ([x, y, across, down], { width, height }) => [
  x * width,
  y * height,
  across * width,
  down * height,
];

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Picture} picture
 */
async function drawMask(context, picture) {
  const { width, height } = context.canvas;
  const marked = await (await request(maskAddress(picture))).blob();
  context.drawImage(await createImageBitmap(marked), 0, 0, width, height);
  Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: PAINT }).fillRect(
    0,
    0,
    width,
    height,
  );
}

/** @param {CanvasRenderingContext2D} context */
async function storeMask(context) {
  const { canvas } = context;
  if (!context.getImageData(0, 0, canvas.width, canvas.height).data.some((value) => value > 127)) return null;
  return (await call("post", "/pictures", {}, await new Promise((resolve) => canvas.toBlob(resolve)))).digest;
}

/**
 * `done` gets the marked picture, unless the user cancels.
 * @param {Picture} picture
 * @param {(marked: Picture) => void} done
 */
export async function editPicture(picture, done) {
  const full = await loadPicture(picture);
  const image = h("img", { src: full.url, alt: "The example picture", draggable: false });
  await image.decode();
  const canvas = h("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (picture.mask) await drawMask(context, picture);
  let { box = null } = picture;
  let [tool, painted] = ["box", false];

  const outline = h(".box");
  const showBox = () => {
    outline.hidden = !box;
    if (box) placeBox(outline, inFractions(box, full));
  };
  /** @type {(event: PointerEvent, size: Size) => [number, number]} */
  const pointOf = (event, { width, height }) => {
    const bounds = canvas.getBoundingClientRect();
    return [
      ((event.clientX - bounds.left) / bounds.width) * width,
      ((event.clientY - bounds.top) / bounds.height) * height,
    ];
  };
  /** @param {PointerEvent} event */
  const drawBox = (event) => {
    /** @param {PointerEvent} at */
    const corner = (at) =>
      pointOf(at, full).map((value, axis) => Math.round(clamp(value, 0, axis ? full.height : full.width)));
    const [x, y] = corner(event);
    drag(event, (moved) => {
      const [toX, toY] = corner(moved);
      box = [Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)];
      if (Math.min(box[2], box[3]) < LEAST_BOX) box = null;
      showBox();
    });
  };
  /** @param {PointerEvent} event */
  const paint = (event) => {
    let last = pointOf(event, canvas);
    /** @param {PointerEvent} moved */
    const stroke = (moved) => {
      const lineWidth = (brush.valueAsNumber * canvas.width) / canvas.clientWidth;
      const globalCompositeOperation = tool === "erase" ? "destination-out" : "source-over";
      Object.assign(context, {
        lineWidth,
        globalCompositeOperation,
        lineCap: "round",
        strokeStyle: PAINT,
      });
      context.beginPath();
      context.moveTo(...last);
      last = pointOf(moved, canvas);
      context.lineTo(...last);
      context.stroke();
    };
    painted = true;
    stroke(event);
    drag(event, stroke);
  };
  /** @type {(direction: number[], resize: boolean) => void} */
  const nudge = ([across, down], resize) => {
    const step = Math.max(Math.round(full.width / 50), 1);
    let [x, y, width, height] =
      box ?? [full.width / 4, full.height / 4, full.width / 2, full.height / 2].map(Math.round);
    if (resize)
      [width, height] = [
        clamp(width + across * step, LEAST_BOX, full.width - x),
        clamp(height + down * step, LEAST_BOX, full.height - y),
      ];
    else
      [x, y] = [
        clamp(x + across * step, 0, full.width - width),
        clamp(y + down * step, 0, full.height - height),
      ];
    box = [x, y, width, height];
    showBox();
  };
  const clear = () => {
    [box, painted] = [null, true];
    context.clearRect(0, 0, canvas.width, canvas.height);
    showBox();
    surface.focus();
  };
  /** @param {string} name */
  const choose = (name) => {
    tool = name;
    for (const [own, element] of Object.entries(tools)) pressed(element, own === name);
    brush.disabled = name === "box";
    surface.focus();
  };
  const tools = {
    box: button("Box", () => choose("box"), { icon: "box", key: "B" }),
    paint: button("Paint", () => choose("paint"), { icon: "brush", key: "P" }),
    erase: button("Erase", () => choose("erase"), { icon: "eraser", key: "E" }),
  };
  const brush = h("input", { type: "range", min: "6", max: "120", value: "40", "aria-label": "Brush size" });
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const named = { b: "box", p: "paint", e: "erase" }[event.key];
    if (event.key === "Enter") surface.closest("form").requestSubmit();
    else if (ARROWS[event.key]) nudge(ARROWS[event.key], event.shiftKey);
    else if (named) choose(named);
    else return;
    event.preventDefault();
  };
  /** @param {PointerEvent} event */
  const onpointerdown = (event) => (tool === "box" ? drawBox : paint)(event);
  const surface = h(
    ".frame.surface",
    { tabIndex: 0, autofocus: true, onkeydown, onpointerdown },
    image,
    canvas,
    outline,
  );
  openDialog({
    title: "Mark the thing",
    kind: "editor",
    body: [
      h(".row", h(".segments", Object.values(tools)), brush, h(".spacer"), button("Clear", clear)),
      setStyle(h(".stage", surface), { "--shape": full.width / full.height }),
    ],
    others: h(
      "span.muted",
      "Unmarked, the whole picture counts. Arrows move the box, and with Shift resize it.",
    ),
    confirm: "Search",
    submit: async () =>
      void done({
        image: picture.image,
        box,
        mask: painted ? await storeMask(context) : (picture.mask ?? null),
      }),
  });
  showBox();
  choose("box");
}
