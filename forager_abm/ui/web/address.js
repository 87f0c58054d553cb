// The address follows the run, so that reloading and Back return to it.

/** @import { Heading, Request } from "./messages.js" */
/** @import { Board } from "./board.js" */

import { setText } from "./dom.js";

const VISIT = "forager-visit";
const SAVE_MS = 1000; // browsers refuse to change the history very often

/** @param {Board} board */
export function followAddress(board) {
  const { line, find } = board;
  let saveTimer = 0;
  let goingBack = 0;

  /** @param {"pushState" | "replaceState"} how */
  const save = (how) => {
    clearTimeout(saveTimer);
    saveTimer = 0;
    const { heading, status } = board.parts;
    if (!heading || goingBack) return;
    history[how]({ run: heading.run, position: status?.position }, "", `?${heading.link}`);
  };

  /** @returns {Request} */
  const opening = () => {
    const { run = "", position } = history.state ?? {};
    return { do: "open", link: location.search.slice(1), run, position };
  };

  board.reopening = opening;
  board.onReply = ({ parts }, request) => {
    const isNewRun = parts.heading && parts.heading.run !== request.run && request.do !== "open";
    if (parts.heading) save(isNewRun ? "pushState" : "replaceState");
    else if (parts.status) saveTimer ||= setTimeout(() => save("replaceState"), SAVE_MS);
  };
  addEventListener("popstate", async () => {
    board.transport.pause();
    goingBack++;
    await line.ask(opening());
    goingBack--;
    save("replaceState");
  });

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
