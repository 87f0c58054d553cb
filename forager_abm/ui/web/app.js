// Starts the board as the whole page, and carries its requests over HTTP.

/** @import { Send } from "./line.js" */

import { followAddress } from "./address.js";
import { Board } from "./board.js";
import { Charts } from "./charts.js";
import { element, sleep } from "./dom.js";

const ECHARTS = "echarts@5.4.0/dist/echarts.esm.min.js";
const PATIENCE_MS = 4000; // the server answers within a second, if only to say that it is working
const EDITS_SECONDS = 0.5;
const SLOWEST_BYTES_PER_MS = 20;

/** @type {Send} */
async function post(request) {
  const body = JSON.stringify(request);
  const response = await fetch(new URL("../ask", import.meta.url), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body,
    signal: AbortSignal.timeout(PATIENCE_MS + Math.round(body.length / SLOWEST_BYTES_PER_MS)),
  });
  return response.json();
}

/** @param {string} name */
async function read(name) {
  return (await fetch(new URL(name, import.meta.url))).text();
}

/** Looks at the run again whenever a user's file has been saved. @param {Board} board */
async function followEdits(board) {
  for (let known = ""; ; await sleep(EDITS_SECONDS)) {
    if (document.hidden) continue;
    const now = await read("../edits").catch(() => known);
    if (now === "null") return; // the server was named no file
    if (now !== known) board.line.askInstead({ do: "look" });
    known = now;
  }
}

/** @param {string} cdn Where Solara keeps its libraries. */
export async function start(cdn) {
  if (document.querySelector(".fg-app")) return; // Solara has reconnected, and the board never left
  const root = document.body.appendChild(element("main", { className: "fg-app" }));
  const [markup, style] = await Promise.all([read("board.html"), read("board.css")]);
  root.innerHTML = markup;
  document.head.append(element("style", {}, style));
  // Solara's hidden dialog about its own connection would stop all scrolling.
  root.addEventListener("wheel", (event) => event.stopPropagation(), { passive: true });

  const board = new Board(root, post);
  const charts = new Charts(board.find("charts"));
  board.charts = charts;
  board.transport.memory = sessionStorage;
  await followAddress(board);
  followEdits(board);
  try {
    charts.echarts = await import(new URL(`${cdn}/${ECHARTS}`, origin).href);
    board.animate();
  } catch {
    board.notify("The charts could not be loaded. Reload to try again.");
  }
}
