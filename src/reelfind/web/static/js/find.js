// Find a thing, from pictures and words.

import { pictureAddress, post } from "./api.js";
import { button, emptyState, fill, h, icon, pickFiles, placeBox, setStyle } from "./dom.js";
import { editPicture, inFractions, loadPicture } from "./editor.js";
import { Review } from "./review.js";
import { nameFrom } from "./search.js";
import { showHits } from "./sections.js";
import { go, shared, upload } from "./shared.js";
import { clock, stem } from "./text.js";

const PICTURES = "image/*,.heic,.heif,.avif,.tif,.tiff";

/** Store the frame on screen, as `given` to a search for things. */
export async function takeFrame(player) {
  player.pause();
  const { file, exactTime } = player;
  const name = file.rate ? `${stem(file.name)} at ${clock(player.time, 0)}` : stem(file.name);
  return { name, digest: (await post(`/files/${file.id}/picture`, undefined, { time: exactTime })).digest };
}

export const frameButton = (label, onclick) => button(label, onclick, { icon: "box", key: "F" });

function pictureChip(picture, edit, remove) {
  const frame = h(".frame", h("img", { src: pictureAddress(picture.image), alt: "" }));
  loadPicture(picture.image).then((full) => {
    setStyle(frame, { "--shape": full.width / full.height });
    if (picture.box) frame.append(placeBox(h(".box"), inFractions(picture.box, full)));
    if (picture.mask) frame.append(h("img.mask", { src: pictureAddress(picture.mask), alt: "" }));
  });
  const open = h(
    "button.thumb",
    { type: "button", onclick: edit, title: "Mark the thing", "aria-label": "Mark the thing" },
    frame,
  );
  return h(".picture", open, button("Remove this picture", remove, { icon: "close", bare: true }));
}

export function findView(search, signal, given) {
  const useFrame = async () => review.player.file && addPicture(await takeFrame(review.player));
  const review = new Review(search, signal, {
    redraw,
    playerOptions: { hint: "Choose a hit to watch it here.", tools: frameButton("Add this frame", useFrame) },
  });
  const thing = () =>
    search.query.things.find(({ name }) => name === review.query) ?? { pictures: [], text: null };
  const byWords = () => !shared.library.files || shared.library.channels.includes("meaning");
  const pictures = h(".pictures");
  let drawn = [];
  const words = h("input", {
    type: "search",
    "aria-label": "Words",
    placeholder: byWords() ? "Describe it, or paste a picture" : "Paste or drop a picture",
    title: byWords() ? "" : "Words need the meaning channel, which this library lacks.",
    disabled: !byWords(),
  });

  /** While a picture or the words stay it is the same thing, and keeps its judgements; else it is a new search. */
  async function look(chosen, name) {
    const [old, text] = [thing(), words.value.trim() || null];
    if (!chosen.length && !text) return search.id !== null && go("#/find");
    const same =
      (text && text === old.text) ||
      chosen.some(({ image }) => old.pictures.some((own) => own.image === image));
    words.blur();
    if (same) {
      const things = search.query.things.map((own) =>
        own === old ? { ...old, pictures: chosen, text } : own,
      );
      await search.setQuery({ ...search.query, things });
    } else {
      name = nameFrom(text ?? name ?? "picture");
      await search.startOver(name, { ...search.query, things: [{ name, pictures: chosen, text }] });
    }
    drawQuery();
    await review.run();
  }

  const addPicture = ({ digest, name }) =>
    editPicture({ image: digest }, (marked) => look([...thing().pictures, marked], name));

  async function take(files) {
    const stored = await Promise.all(files.map((file) => upload("/pictures", file)));
    const name = stem(files[0].name);
    if (stored.length === 1) return addPicture({ ...stored[0], name });
    return look([...thing().pictures, ...stored.map(({ digest }) => ({ image: digest }))], name);
  }
  const pick = async () => take(await pickFiles(PICTURES, true));

  /** Only what has changed, so that a search that ends does not wipe words that are being typed. */
  function drawQuery() {
    const own = thing();
    const [shownWords, shownPictures] = drawn;
    drawn = [JSON.stringify([own.text, search.query.things.indexOf(own)]), JSON.stringify(own.pictures)];
    if (drawn[0] !== shownWords) words.value = own.text ?? "";
    if (drawn[1] === shownPictures) return;
    const chips = own.pictures.map((picture, index) => {
      const edit = () => editPicture(picture, (marked) => look(thing().pictures.with(index, marked)));
      return pictureChip(picture, edit, () => look(thing().pictures.toSpliced(index, 1)));
    });
    fill(pictures, chips);
  }

  function redraw() {
    drawQuery();
    element.classList.toggle("alone", search.id === null);
    if (search.id !== null) return showHits(review);
    const invitation = shared.library.files
      ? emptyState(
          "picture",
          "Where does it appear?",
          `Drop or paste a picture of the thing anywhere on this page${byWords() ? ", or describe it above" : ""}. Any paused frame in the library will do too.`,
          h(
            ".row",
            button("Choose pictures", pick, { key: "P" }),
            button("Browse the library", () => go("#/library")),
          ),
        )
      : emptyState(
          "film",
          "There is no footage to search yet",
          "Add a folder first.",
          button("Go to the library", () => go("#/library")),
        );
    review.grid.show([], invitation);
  }

  const onsubmit = (event) => {
    event.preventDefault();
    look(thing().pictures);
  };
  const form = h(
    "form.query",
    { onsubmit, role: "search" },
    pictures,
    h(
      ".input",
      icon("search"),
      words,
      button("Add a picture", pick, { icon: "picture", key: "P", bare: true }),
    ),
    button("Search", undefined, { type: "submit", kind: "primary" }),
  );
  const element = h(
    ".split",
    h("section.pane", review.toolbar.element, review.toolbar.queries, form, review.grid.element),
    review.player.element,
  );
  const keys = {
    Pictures: [
      [["p"], "Add a picture", pick],
      [["f"], "Add this frame as a picture", useFrame],
    ],
    ...review.keys,
  };
  const shown = () => {
    review.start();
    if (given?.digest) addPicture(given);
    else if (given?.files) take(given.files);
    else if (search.id === null) words.focus();
  };
  return { element, keys, take, shown };
}
