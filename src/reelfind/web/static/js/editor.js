// Say which part of an example picture shows the thing: draw a box, or paint a mask.

import { pictureAddress, post, request } from "./api.js";
import { openDialog } from "./dialogs.js";
import { button, clamp, drag, h, placeBox, setStyle } from "./dom.js";

const PAINT = [255, 176, 32];
const LEAST_BOX = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A stored picture's preview, and its full size, in which boxes are measured. */
export async function loadPicture(digest) {
  const url = pictureAddress(digest);
  const response = await request(url);
  const [width, height] = ["Width", "Height"].map((name) => Number(response.headers.get(`Picture-${name}`)));
  return { url, width, height, blob: await response.blob() };
}

export const inFractions = (box, { width, height }) =>
  box.map((value, index) => value / (index % 2 ? height : width));

/** A stored mask is either transparent or black where the thing is not. */
async function drawMask(context, digest) {
  const { width, height } = context.canvas;
  context.drawImage(await createImageBitmap((await loadPicture(digest)).blob), 0, 0, width, height);
  const pixels = context.getImageData(0, 0, width, height);
  const { data } = pixels;
  const transparent = data.some((value, index) => index % 4 === 3 && value < 255);
  const level = (at) => (transparent ? data[at + 3] : Math.max(data[at], data[at + 1], data[at + 2]));
  let highest = 0;
  for (let at = 0; at < data.length; at += 4) highest = Math.max(highest, level(at));
  for (let at = 0; at < data.length; at += 4)
    data.set([...PAINT, level(at) > (highest < 32 ? 0 : highest / 2) ? 255 : 0], at);
  context.putImageData(pixels, 0, 0);
}

async function storeMask(context) {
  const { canvas } = context;
  if (!context.getImageData(0, 0, canvas.width, canvas.height).data.some((value) => value > 127)) return null;
  return (await post("/pictures", await new Promise((resolve) => canvas.toBlob(resolve)))).digest;
}

/** `done` gets the picture, {image, box, mask}, unless the user cancels. */
export async function editPicture(picture, done) {
  const full = await loadPicture(picture.image);
  const image = h("img", { src: full.url, alt: "The example picture", draggable: false });
  await image.decode();
  const canvas = h("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (picture.mask) await drawMask(context, picture.mask);
  let { box = null } = picture;
  let [tool, painted] = ["box", false];

  const outline = h(".box");
  const showBox = () => {
    outline.hidden = !box;
    if (box) placeBox(outline, inFractions(box, full));
  };
  const pointOf = (event, { width, height }) => {
    const bounds = canvas.getBoundingClientRect();
    return [
      ((event.clientX - bounds.left) / bounds.width) * width,
      ((event.clientY - bounds.top) / bounds.height) * height,
    ];
  };
  const drawBox = (event) => {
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
  const paint = (event) => {
    let last = pointOf(event, canvas);
    const stroke = (moved) => {
      const lineWidth = (brush.value * canvas.width) / canvas.clientWidth;
      const globalCompositeOperation = tool === "erase" ? "destination-out" : "source-over";
      Object.assign(context, {
        lineWidth,
        globalCompositeOperation,
        lineCap: "round",
        strokeStyle: `rgb(${PAINT})`,
      });
      context.beginPath();
      context.moveTo(...last);
      context.lineTo(...(last = pointOf(moved, canvas)));
      context.stroke();
    };
    painted = true;
    stroke(event);
    drag(event, stroke);
  };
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
  const choose = (name) => {
    tool = name;
    for (const [own, element] of Object.entries(tools)) element.ariaPressed = own === name;
    brush.disabled = name === "box";
    surface.focus();
  };
  const tools = {
    box: button("Box", () => choose("box"), { icon: "box", key: "B" }),
    paint: button("Paint", () => choose("paint"), { icon: "brush", key: "P" }),
    erase: button("Erase", () => choose("erase"), { icon: "eraser", key: "E" }),
  };
  const brush = h("input", { type: "range", min: 6, max: 120, value: 40, "aria-label": "Brush size" });
  const onkeydown = (event) => {
    const named = { b: "box", p: "paint", e: "erase" }[event.key];
    if (event.key === "Enter") surface.closest("form").requestSubmit();
    else if (ARROWS[event.key]) nudge(ARROWS[event.key], event.shiftKey);
    else if (named) choose(named);
    else return;
    event.preventDefault();
  };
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
