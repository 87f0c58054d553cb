// Play, Pause, Step and the speed. The server sends several frames at once, which are played here.

/** @import { Frame, Heading, Reply } from "./messages.js" */
/** @import { Find } from "./dom.js" */
/** @import { Line } from "./line.js" */

import { setText } from "./dom.js";

const REQUEST_MS = 180;
const TEST_SPEED = 5;
const SPEED = "forager-speed";

export class Transport {
  /** @type {Frame[]} */
  frames = [];
  /** @type {"advance" | "episode" | "finish" | null} */
  playing = null;
  speeds = [1];
  world = "";
  /** Where the speed chosen for each world is kept. @type {Storage | null} */
  memory = null;
  slowTest = false;
  requestDue = 0;
  frameDue = 0;
  frameMs = 0;
  cyclesOwed = 0;

  /** @param {Find} find @param {Line} line @param {(frame: Frame) => void} show */
  constructor(find, line, show) {
    this.find = find;
    this.line = line;
    this.show = show;
    find("play").onclick = () => this.play("advance");
    find("pause").onclick = () => this.pause();
    find("step").onclick = () => this.once({ do: "advance", cycles: 1 });
    find("reset").onclick = () => this.once({ do: "reset" });
    find("episode").onclick = () => this.play("episode");
    // A double click must not run on into the test.
    find("finish").onclick = (/** @type {MouseEvent} */ click) => {
      if (click.detail < 2) this.play("finish");
    };
    find("speed").oninput = () => {
      this.memory?.setItem(`${SPEED} ${this.world}`, find("speed").value);
      this.setSlowTest(false);
    };
  }

  /** @param {Heading} heading */
  offer({ title, speeds, speed }) {
    if (title === this.world) return;
    this.world = title;
    this.speeds = [...speeds, Infinity];
    const value = this.memory?.getItem(`${SPEED} ${title}`) ?? speeds.indexOf(speed);
    Object.assign(this.find("speed"), { max: speeds.length, value });
    this.setSlowTest(false);
  }

  /** A test begins slowly, until the speed is set. @param {boolean} slow */
  setSlowTest(slow) {
    this.slowTest = slow;
    this.requestDue = 0;
    const { speed } = this;
    const text = speed === Infinity ? "all at once" : `${speed.toLocaleString("en")} a second`;
    setText(this.find("speed-text"), `Speed: ${text}`);
  }

  get speed() {
    const chosen = this.speeds[this.find("speed").value];
    return this.slowTest ? Math.min(chosen, TEST_SPEED) : chosen;
  }

  get isMoving() {
    return this.playing !== null || this.frames.length > 0;
  }

  get hurrying() {
    return this.playing !== "advance" || this.speed === Infinity;
  }

  /** @param {Transport["playing"]} how */
  play(how) {
    this.playing = how;
    this.requestDue = 0;
    this.find("play")
      .closest(".fg")
      .classList.toggle("fg-playing", how !== null);
    if (how && this.line.idle) this.request(performance.now());
  }

  pause() {
    this.play(null);
    this.frames.splice(0).forEach(this.show);
  }

  /** @param {import("./messages.js").Request} request */
  once(request) {
    this.pause();
    this.line.ask(request);
  }

  /** @param {Reply} reply @param {boolean} paced Whether it answers playing. */
  take({ frames, stop, play }, paced) {
    this.frames.push(...frames);
    if (stop) this.pause();
    if (play) this.play("advance");
    if (!frames.length) return;
    if (!paced || this.hurrying || this.speed * REQUEST_MS < 1000) {
      this.frames.splice(0).forEach(this.show);
      return;
    }
    this.frameMs = REQUEST_MS / this.frames.length;
    this.frameDue = Math.min(this.frameDue, performance.now() + this.frameMs);
  }

  /** Called for each frame of the screen. A hidden tab gets none, and so asks for nothing.
   * @param {number} now */
  tick(now) {
    if (this.playing && this.line.idle && now >= this.requestDue) this.request(now);
    this.frameDue = Math.max(this.frameDue, now - 20);
    while (this.frames.length && this.frameDue <= now) {
      this.frames.splice(0, 1).forEach(this.show);
      this.frameDue += this.frameMs;
    }
  }

  /** @param {number} now */
  request(now) {
    if (this.hurrying) {
      this.line.ask({ do: this.playing === "episode" ? "episode" : "finish" });
      return;
    }
    const period = Math.max(REQUEST_MS, 1000 / this.speed);
    this.cyclesOwed += (this.speed * period) / 1000;
    const cycles = Math.floor(this.cyclesOwed + 1e-6);
    this.cyclesOwed -= cycles;
    this.requestDue = Math.max(this.requestDue, now - 20) + period;
    this.line.ask({ do: "advance", cycles });
  }
}
