// Find a thing, from pictures and words.

import { call, maskAddress, named, pictureAddress } from "./api.js";
import { button, emptyState, fill, h, icon, pickFiles, placeBox, setStyle } from "./dom.js";
import { editPicture, inFractions, loadPicture } from "./editor.js";
import { Review } from "./review.js";
import { nameFrom } from "./search.js";
import { showHits } from "./sections.js";
import { go, shared, uploadable } from "./shared.js";
import { clock, stem } from "./text.js";

/** @import { Picture, Thing } from "openapi" */
/** @import { Player } from "./player.js" */
/** @import { Search } from "./search.js" */
/** @import { Given, KeyGroups, View } from "./types.js" */

/**
 * Store the frame on screen, as `given` to a search for things.
 * @param {Player} player
 * @returns {Promise<Given>}
 */
export async function takeFrame(player) {
  player.pause();
  const { file, exactTime } = player;
  const name = file.rate ? `${stem(file.name)} at ${clock(player.time, 0)}` : stem(file.name);
  const { digest } = await call("post", "/files/{file}/picture", { ...named(file), time: exactTime });
  return { name, digest };
}

/** @type {(label: string, onclick: () => unknown) => HTMLElement} */
export const frameButton = (label, onclick) => button(label, onclick, { icon: "box", key: "F" });

/**
 * @param {Picture} picture
 * @param {() => unknown} edit
 * @param {() => unknown} remove
 */
function pictureChip(picture, edit, remove) {
  const frame = h(".frame", h("img", { src: pictureAddress(picture), alt: "" }));
  loadPicture(picture).then((full) => {
    setStyle(frame, { "--shape": full.width / full.height });
    if (picture.box) frame.append(placeBox(h(".box"), inFractions(picture.box, full)));
    if (picture.mask) frame.append(h("img.mask", { src: maskAddress(picture), alt: "" }));
  });
  const open = h(
    "button.thumb",
    { type: "button", onclick: edit, title: "Mark the thing", "aria-label": "Mark the thing" },
    frame,
  );
  return h(".picture", open, button("Remove this picture", remove, { icon: "close", bare: true }));
}

/**
 * @param {Search} search
 * @param {AbortSignal} signal
 * @param {Given} [given]
 * @returns {View}
 */
export function findView(search, signal, given) {
  const useFrame = async () => review.player.file && addPicture(await takeFrame(review.player));
  const review = new Review(search, signal, {
    redraw,
    playerOptions: { hint: "Choose a hit to watch it here.", tools: frameButton("Add this frame", useFrame) },
  });
  /** @returns {Thing} */
  const thing = () =>
    search.query.things.find(({ name }) => name === review.query) ?? { name: "", pictures: [], text: null };
  const byWords = () => shared.library.takes_words;
  const pictures = h(".pictures");
  let drawn = ["", ""];
  const words = h("input", {
    type: "search",
    "aria-label": "Words",
    placeholder: byWords() ? "Describe it, or paste a picture" : "Paste or drop a picture",
    title: byWords() ? "" : "This library has no channel that understands words.",
    disabled: !byWords(),
  });

  /**
   * While a picture or the words stay it is the same thing, and keeps its judgements; else it is a new search.
   * @param {Picture[]} chosen
   * @param {string} [name]
   */
  async function look(chosen, name) {
    const [old, text] = [thing(), words.value.trim() || null];
    if (!chosen.length && !text) return search.id !== null && go("#/find");
    const same =
      (text && text === old.text) ||
      chosen.some(({ image }) => old.pictures.some((own) => own.image === image));
    words.blur();
    if (same) {
      /** @type {Thing[]} */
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

  /** @param {Given} given */
  const addPicture = ({ digest, name }) =>
    editPicture({ image: digest }, (marked) => look([...thing().pictures, marked], name));

  /** @param {File[]} files */
  async function take(files) {
    const stored = await Promise.all(files.map((file) => call("post", "/pictures", {}, uploadable(file))));
    const name = stem(files[0].name);
    if (stored.length === 1) return addPicture({ digest: stored[0].digest, name });
    return look([...thing().pictures, ...stored.map(({ digest }) => ({ image: digest }))], name);
  }
  const pick = async () => take(await pickFiles(shared.rules.picture_suffixes.join(), true));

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

  /** @param {Event} event */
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
  /** @type {KeyGroups} */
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
