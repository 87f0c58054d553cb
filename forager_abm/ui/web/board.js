// The board, in the app or in a notebook: it shows each reply, and turns gestures into requests.

/** @import { WidgetSpec, Heading, Parts, Reply, Request, Status, Value } from "./messages.js" */
/** @import { Send } from "./line.js" */
/** @import { Charts } from "./charts.js" */

import { pressKey, showControls } from "./controls.js";
import { download, element, finder, reconcile, setText } from "./dom.js";
import { Line } from "./line.js";
import { Picture } from "./picture.js";
import { showConsole, showLegend, showMonitors, showNotice } from "./readouts.js";
import { Transport } from "./transport.js";

export class Board {
  /** The page as it now is. @type {Parts} */
  parts = {};
  /** @type {Charts | null} */
  charts = null;
  /** Hears of each reply. @type {(reply: Reply, request: Request) => void} */
  onReply = () => {};
  /** @type {() => Request} */
  reopening = () => ({ do: "open" });
  leaving = new AbortController();
  lookTimer = 0;
  isAnimating = false;

  /** @param {HTMLElement} root @param {Send} send */
  constructor(root, send) {
    const find = finder(root);
    this.find = find;
    this.line = new Line(send, {
      replied: (reply, request) => this.take(reply, request),
      reopening: () => this.reopening(),
      troubled(text) {
        setText(find("connection"), text);
        find("connection").hidden = !text;
      },
    });
    this.picture = new Picture(find("board"), this.line);
    this.transport = new Transport(find, this.line, (frame) => {
      showMonitors(find("monitors"), frame.monitors);
      this.picture.setFrame(frame);
      this.animate();
    });
    root.addEventListener("click", () => this.animate()); // it may be on Play
    new ResizeObserver(() => {
      this.picture.setGround(this.picture.ground);
      this.animate();
    }).observe(find("board"));
    find("dismiss").onclick = () => this.notify("");
    find("explain").onclick = () => find("about").showModal();

    const listening = { signal: this.leaving.signal };
    const first = { ...listening, capture: true };
    addEventListener("keydown", (event) => pressKey(find("panel"), event), first);
    addEventListener("error", ({ error }) => this.showFault(error), listening);
    addEventListener("unhandledrejection", ({ reason }) => this.showFault(reason), listening);
  }

  /** Draws for each frame of the screen, until nothing is left that moves. */
  async animate() {
    if (this.isAnimating) return;
    this.isAnimating = true;
    const { transport, picture } = this;
    try {
      let before = performance.now();
      for (let isMoving = true; isMoving && !this.line.closed;) {
        const now = await new Promise((resolve) => requestAnimationFrame(resolve));
        transport.tick(now);
        picture.draw(Math.max(0, now - before));
        isMoving = this.charts?.draw() || transport.isMoving || picture.stale;
        before = now;
      }
    } finally {
      this.isAnimating = false;
    }
  }

  close() {
    this.line.closed = true;
    this.leaving.abort();
  }

  /** @param {string} text */
  notify(text) {
    showNotice(this.find, text);
  }

  /** Those of Solara's and Jupyter's own scripts are left to them. @param {Error} [error] */
  showFault(error) {
    const ours = import.meta.url.replace("board.js", "");
    if (error?.stack?.includes(ours)) this.notify(`The page has a fault: ${error}`);
  }

  /** @param {string} name @param {Value} [value] @param {boolean} [fleeting] as a slider's is */
  use(name, value, fleeting) {
    /** @type {Request} */
    const request = { do: "use", name, value };
    return fleeting ? this.line.askInstead(request) : this.line.ask(request);
  }

  /** @param {Reply} reply @param {Request} request */
  take(reply, request) {
    const { find, transport } = this;
    const { heading, status, ground, legend, charts, console } = reply.parts;
    if (heading && heading.run !== request.run && request.do !== "open") transport.pause();
    if (heading) this.showHeading(heading);
    if (status) this.showStatus(status);
    if (ground) this.picture.setGround(ground);
    if (legend) showLegend(find("legend"), legend);
    if (charts) this.charts?.show(charts);
    if (console !== undefined) showConsole(find("console"), console);
    this.showControls(reply.parts);
    Object.assign(this.parts, reply.parts);
    transport.take(reply, request.do === "advance");

    const succeeded = request.do === "use" || request.do === "reset" || request.lifted;
    if (reply.notice || succeeded) this.notify(reply.notice ?? "");
    if (reply.download) download(reply.download);
    clearTimeout(this.lookTimer);
    if (reply.again !== undefined) {
      // If a request is under way, its reply will say again when to look.
      const look = () => {
        if (!document.hidden) transport.tick(performance.now()); // playing goes first
        if (this.line.idle) this.line.ask({ do: "look" });
      };
      this.lookTimer = setTimeout(look, reply.again * 1000);
    }
    this.animate();
    this.onReply(reply, request);
  }

  /** @param {Heading} heading */
  showHeading(heading) {
    if (heading.run !== this.parts.heading?.run) this.picture.places = [];
    this.transport.offer(heading);
    setText(this.find("about-title"), heading.title);
    this.find("about-text").replaceChildren(...heading.about.map((text) => element("p", {}, text)));
  }

  /** @param {Status} status */
  showStatus({ testing, caption, pointer }) {
    if (testing !== this.parts.status?.testing) this.transport.setSlowTest(testing);
    setText(this.find("caption"), caption);
    this.picture.pointer = pointer;
    this.find("board").dataset.pointer = pointer;
  }

  /** @param {Parts} parts */
  showControls({ worlds, menus, actions, tabs, panel, settings }) {
    /** @param {Element} parent @param {WidgetSpec[]} [controls] */
    const fill = (parent, controls) => controls && showControls(parent, controls, this);
    fill(this.find("worlds"), worlds);
    fill(this.find("menus"), menus);
    fill(this.find("actions"), actions);
    fill(this.find("tabs"), tabs);
    if (panel)
      reconcile(
        this.find("panel"),
        panel,
        (_, row) => `${row}`,
        () => element("div"),
        fill,
      );
    if (!settings) return;
    const groups = Object.entries(settings);
    reconcile(
      this.find("settings"),
      groups,
      ([name]) => `${this.find("about-title").textContent} ${name}`,
      ([name]) => {
        const open = groups.slice(0, 2).some(([first]) => first === name);
        return element("details", { open }, element("summary", {}, name), element("div"));
      },
      (group, [, controls]) => fill(group.lastChild, controls),
    );
  }
}
