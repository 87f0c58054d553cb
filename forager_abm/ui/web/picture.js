// The canvas: fits the picture in, moves smoothly between frames, and reports the pointer.

/** @import { Frame, GroundLayers, Mark, Point, Status } from "./messages.js" */
/** @import { Line } from "./line.js" */

import { element } from "./dom.js";
import { drawMark } from "./marks.js";

const GLIDE_MS = 35;
const FARTHEST_GLIDE = 0.3; // of the picture's side. Anything farther is a jump

export class Picture {
  /** @type {GroundLayers} */
  ground = { size: [1, 1], under: [], over: [] };
  /** @type {Mark[]} */
  marks = [];
  /** Where each mark that glides is now. @type {Point[]} */
  places = [];
  /** How far the marks that scroll have still to go, and how fast. */
  scroll = { lag: 0, speed: 0, at: 0 };
  /** @type {Status["pointer"]} */
  pointer = "";
  backdrop = element("canvas");
  fit = { scale: 1, left: 0, top: 0 };
  staleGround = true;
  stale = true;

  /** @param {HTMLCanvasElement} canvas @param {Line} line */
  constructor(canvas, line) {
    this.canvas = canvas;
    this.reportPointer(line);
  }

  /** @param {GroundLayers} ground */
  setGround(ground) {
    Object.assign(this, { ground, staleGround: true, stale: true });
    this.canvas.parentElement?.style.setProperty("--shape", `${ground.size[0] / ground.size[1]}`);
  }

  /** @param {Frame} frame */
  setFrame({ marks, scrolled }) {
    Object.assign(this, { marks, stale: true });
    if (!scrolled) return;
    const now = performance.now();
    const lag = Math.min(this.scroll.lag + scrolled, 1.5 * scrolled);
    this.scroll = { lag, speed: lag / (1.3 * Math.min(now - this.scroll.at, 250) + 1), at: now };
  }

  /** @param {number} ms since the last call */
  draw(ms) {
    if (!this.stale) return;
    if (this.staleGround) this.drawGround();
    this.stale = false;
    if (!this.canvas.width || !this.canvas.height) return;
    this.scroll.lag = Math.max(0, this.scroll.lag - this.scroll.speed * ms);
    this.stale = this.scroll.lag > 0;
    const pen = this.pen(this.canvas, this.backdrop);
    const pixel = 1 / this.fit.scale;
    let gliders = 0;
    this.marks.forEach((mark) => {
      if (mark.motion === "scroll") this.drawScrolling(pen, mark, pixel);
      else drawMark(pen, mark.motion ? this.glide(mark, gliders++, ms) : mark, pixel);
    });
    for (const mark of this.ground.over) drawMark(pen, mark, pixel);
  }

  drawGround() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [across, down] = this.ground.size;
    const fitting = Math.min((width - 2) / across, (height - 2) / down);
    const scale = fitting > 10 ? Math.floor(fitting) : fitting; // so that cells have sharp edges
    const [left, top] = [width - scale * across, height - scale * down].map((spare) => spare >> 1);
    this.fit = { scale, left, top };
    const size = { width: width * devicePixelRatio, height: height * devicePixelRatio };
    for (const canvas of [this.canvas, this.backdrop]) {
      if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
    }
    const pen = this.pen(this.backdrop);
    for (const mark of this.ground.under) drawMark(pen, mark, 1 / scale);
    this.staleGround = false;
  }

  /** Clears a canvas, and scales its pen.
   * @param {HTMLCanvasElement} canvas @param {HTMLCanvasElement} [backdrop] */
  pen(canvas, backdrop) {
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const { scale, left, top } = this.fit;
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    if (backdrop) pen.drawImage(backdrop, 0, 0);
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.transform(scale, 0, 0, scale, left, top);
    return pen;
  }

  /** @param {CanvasRenderingContext2D} pen @param {Mark} mark @param {number} pixel */
  drawScrolling(pen, mark, pixel) {
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, ...this.ground.size);
    pen.clip();
    pen.translate(this.scroll.lag, 0);
    drawMark(pen, mark, pixel);
    pen.restore();
  }

  /** The mark, a part of the way from where it was.
   * @param {Mark} mark @param {number} index @param {number} ms @returns {Mark} */
  glide(mark, index, ms) {
    const [[x, y]] = mark.points;
    const [wasX, wasY] = this.places[index] ?? [x, y];
    const distance = Math.hypot(x - wasX, y - wasY);
    const farthest = FARTHEST_GLIDE * Math.max(...this.ground.size);
    const moving = distance * this.fit.scale > 0.5 && distance < farthest;
    const left = moving ? Math.exp(-ms / GLIDE_MS) : 0;
    this.places[index] = [x + (wasX - x) * left, y + (wasY - y) * left];
    this.stale ||= moving;
    return { ...mark, points: [this.places[index]] };
  }

  /** @param {Line} line */
  reportPointer(line) {
    /** @type {Point[]} */
    let stroke = [];
    /** @param {PointerEvent} event @returns {Point} */
    const at = ({ offsetX, offsetY }) => {
      const { scale, left, top } = this.fit;
      return [(offsetX - left) / scale, (offsetY - top) / scale];
    };
    this.canvas.onpointerdown = (event) => {
      if (this.pointer === "draw" && event.button === 0 && event.isPrimary) {
        this.canvas.setPointerCapture(event.pointerId);
        stroke = [at(event)];
      }
      this.canvas.onpointermove?.(event);
    };
    this.canvas.onpointermove = (event) => {
      if (stroke.length && event.isPrimary) stroke.push(at(event));
      const points = this.pointer === "hover" ? [at(event)] : [...stroke];
      if (points.length) line.askInstead({ do: "point", points });
    };
    this.canvas.onpointerup = this.canvas.onpointercancel = ({ isPrimary }) => {
      if (!stroke.length || !isPrimary) return;
      line.askInstead({ do: "point", points: stroke.splice(0), lifted: true });
    };
    this.canvas.onpointerleave = ({ pointerType }) => {
      if (this.pointer === "hover" && pointerType === "mouse") {
        line.askInstead({ do: "point", points: [] });
      }
    };
  }
}
