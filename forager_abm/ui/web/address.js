// The address follows the run, so that reloading and Back return to it.

/** @import { Heading, Request } from "./messages.js" */
/** @import { Board } from "./board.js" */

import { setText, sleep } from "./dom.js";

const VISIT = "forager-visit";
const REST_SECONDS = 0.35; // browsers refuse to change the history very often

/** @param {Board} board */
export function followAddress(board) {
  const { line, find } = board;
  /** What the present entry of the history has still to be told. @type {[object, string] | null} */
  let unsaved = null;
  let isResting = false;
  let goingBack = 0;

  /** @returns {[object, string]} */
  const entry = () => {
    const { heading, status } = board.parts;
    return [{ run: heading?.run, position: status?.position }, `?${heading?.link}`];
  };
  const save = () => {
    if (unsaved) history.replaceState(unsaved[0], "", unsaved[1]);
    unsaved = null;
  };
  const saveSoon = async () => {
    unsaved = entry();
    while (unsaved && !isResting) {
      save();
      isResting = true;
      await sleep(REST_SECONDS);
      isResting = false;
    }
  };

  /** @returns {Request} */
  const opening = () => {
    save();
    const { run = "", position } = history.state ?? {};
    return { do: "open", link: location.search.slice(1), run, position };
  };

  board.reopening = opening;
  board.onReply = ({ parts: { heading, status } }, request) => {
    if (goingBack || !(heading || status)) return;
    if (heading && heading.run !== request.run && request.do !== "open") {
      save();
      const [state, address] = entry();
      history.pushState(state, "", address);
    } else {
      saveSoon();
    }
  };
  const returning = async () => {
    board.transport.pause();
    board.notify(""); // it was about the run that is being left
    unsaved = null;
    goingBack++;
    await line.ask(opening());
    if (--goingBack === 0) saveSoon();
  };
  const first = { capture: true };
  addEventListener("popstate", returning, first);
  for (const kind of ["popstate", "scroll"]) {
    // Solara's own router would overwrite the history's entries.
    addEventListener(kind, (event) => event.stopImmediatePropagation(), first);
  }

  // The visit is stored only while the tab is away, so that a duplicated tab gets its own.
  const store = () => sessionStorage.setItem(VISIT, line.known.visit);
  addEventListener("pagehide", store);
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) store();
    else sessionStorage.removeItem(VISIT);
  });
  line.known.visit =
    sessionStorage.getItem(VISIT) ?? crypto.getRandomValues(new Uint32Array(4)).join("");
  if (!document.hidden) sessionStorage.removeItem(VISIT);

  find("share").onclick = () => {
    if (board.parts.heading) share(find, board.parts.heading);
  };
  return line.ask(opening());
}

/** @param {Board["find"]} find @param {Heading} heading */
function share(find, { link, host, sharing }) {
  const address = new URL(`?${link}`, location.href);
  const isLocal = /^(localhost|127\.|\[::1\]|0\.0\.0\.0)/.test(address.hostname);
  if (isLocal && host) address.hostname = host;
  const reach = isLocal && !host ? " It works only where the app is running." : "";
  setText(find("sharing-text"), sharing + reach);
  find("link").value = address.href;
  find("sharing").showModal();
  find("link").select();
}
