// Starts the board as a page of the static site, with Python in a worker.

import { followAddress } from "../address.js";
import { Board } from "../board.js";
import { Charts } from "../charts.js";
import { element, setText } from "../dom.js";
import { CodeTab } from "./code.js";
import { Python } from "./python.js";

const SITE = new URL("../../../", import.meta.url);
const python = new Python();
const carried = location.hash; // the address is about to follow the run

/** @param {string} selector @returns {any} */
const select = (selector) => document.querySelector(selector);
/** @param {string} name */
const read = async (name) => (await fetch(new URL(name, import.meta.url))).text();

python.onNews = ({ loaded, failure }) => {
  const bar = select("#loading progress");
  if (loaded && loaded < bar.max) bar.value = loaded;
  if (loaded && loaded >= bar.max) {
    bar.removeAttribute("value");
    setText(select("#loading p"), "Starting Python…");
  }
  if (failure) setText(select("#loading p"), `Python could not start (${failure}). Try reloading.`);
};

const root = select(".fg-app");
const [markup, additions] = await Promise.all([read("../board.html"), read("code.html")]);
root.innerHTML = markup + additions;
const board = new Board(root, (request) => python.send(request));
const { find, line } = board;
find("tabs").after(find("code"));
find("connection").after(find("busy"));
select(".fg-brand h1").after(element("a", { href: SITE, className: "fg-quiet" }, "The course"));
const charts = new Charts(find("charts"));
board.charts = charts;
board.transport.memory = sessionStorage;

/** Start Python anew, and open the run from its start. @param {string} notice */
async function restart(notice) {
  for (const { resolve } of line.queue.splice(0)) resolve();
  python.restart();
  const { link } = board.reopening();
  board.notify(`${notice} Starting it again…`);
  const wasCoding = Boolean(board.parts.code);
  await line.ask({ do: "open", link });
  if (wasCoding) await board.use("Code");
  board.notify(`${notice} The run is back at its start, and your code is as you left it.`);
}

const stop = () => restart("Python was stopped.");
const code = new CodeTab(board, stop);
const opened = followAddress(board);
const follow = board.onReply;
board.onReply = (reply, request) => {
  follow(reply, request);
  code.take(reply, request);
};
python.onBusy = (isBusy) => {
  find("busy").hidden = !isBusy;
};
find("interrupt").onclick = stop;

const drawing = import("echarts");
await opened;
select("#loading").remove();
python.onNews = ({ printed, failure }) => {
  if (printed) code.print(printed);
  if (failure && python.hasAnswered) restart(`Python failed (${failure}).`);
  else if (failure) board.notify(`Python could not start (${failure}). Try reloading.`);
};
await code.openLink(carried);
charts.echarts = await drawing;
board.animate();
// Over plain HTTP, a browser keeps nothing for use offline, except from localhost.
navigator.serviceWorker?.register(new URL("offline.js", SITE)).catch(() => {});
