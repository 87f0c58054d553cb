// What the page only shows: monitors, legends, the console and notices.

/** @import { Key } from "./messages.js" */
/** @import { Find } from "./dom.js" */

import { element, reconcile, setText } from "./dom.js";

/** @param {Element} list @param {Record<string, string>} monitors */
export function showMonitors(list, monitors) {
  reconcile(
    list,
    Object.entries(monitors),
    ([name]) => name,
    ([name]) => element("div", {}, element("dt", {}, name), element("dd", { ariaLabel: name })),
    (box, [, value]) => {
      setText(box.lastChild, value);
      box.classList.toggle("fg-long", value.length > 6);
    },
  );
}

/** @param {Element} legend @param {Key[]} keys */
export function showLegend(legend, keys) {
  /** @param {Key} key */
  const make = ({ name, colours, glyph, ends }) => {
    const swatch = element("i", { className: ends ? "fg-scale" : "" }, glyph ?? "");
    if (glyph) swatch.style.color = colours[0];
    else swatch.style.background = `linear-gradient(to right, ${[...colours, colours.at(-1)]})`;
    if (!ends) return element("span", {}, swatch, name);
    const [low, high] = ends.map((end) => element("b", {}, end));
    return element("span", {}, name, low, swatch, high);
  };
  reconcile(
    legend,
    keys,
    (key, index) => JSON.stringify([key, index]),
    make,
    () => {},
  );
}

/** @param {HTMLElement} box @param {string[] | null} lines */
export function showConsole(box, lines) {
  box.hidden = !lines;
  setText(box, lines?.join("\n") ?? "");
}

/** A notice stays until it is dismissed or outdated. @param {Find} find @param {string} text */
export function showNotice(find, text) {
  setText(find("notice-text"), text);
  find("notice").hidden = !text;
}
