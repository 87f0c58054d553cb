// Draws each kind of mark. The pen is already scaled to the picture's own units.

/** @import { Mark } from "./messages.js" */
/** @typedef {CanvasRenderingContext2D} Pen */

const SMALLEST_TEXT_PIXELS = 7;

/** @param {Pen} pen @param {Mark} mark @param {number} pixel One pixel, in the picture's units. */
export function drawMark(pen, mark, pixel) {
  if (mark.kind === "cells") drawCells(pen, mark, pixel);
  else if (mark.kind === "text") drawText(pen, mark, pixel);
  else drawPath(pen, mark, pixel);
}

/** @param {Pen} pen @param {Mark} mark @param {number} pixel */
function drawCells(pen, { points: [[left, top], [right, bottom]], colours = [], outline }, pixel) {
  const [width, height] = [(right - left) / colours[0].length, (bottom - top) / colours.length];
  const gap = outline && width > 5 * pixel ? pixel : 0;
  if (outline) {
    pen.fillStyle = outline;
    pen.fillRect(left, top, right - left + gap, bottom - top + gap);
  }
  colours.forEach((row, y) => {
    row.forEach((colour, x) => {
      pen.fillStyle = colour;
      pen.fillRect(left + x * width + gap, top + y * height + gap, width - gap, height - gap);
    });
  });
}

/** @param {Pen} pen @param {Mark} mark @param {number} pixel */
function drawText(pen, { points: [[x, y]], text = "", size = 1, colour = "black" }, pixel) {
  if (size / pixel < SMALLEST_TEXT_PIXELS) return;
  pen.save();
  pen.translate(x, y);
  pen.scale(pixel, pixel); // browsers space the letters of a tiny font badly
  pen.font = `600 ${size / pixel}px system-ui, sans-serif`;
  Object.assign(pen, { fillStyle: colour, textAlign: "center", textBaseline: "middle" });
  pen.fillText(text, 0, 1);
  pen.restore();
}

/** @param {Pen} pen @param {Mark} mark @param {number} pixel */
function drawPath(pen, mark, pixel) {
  const { kind, points, colour, outline, size = 0 } = mark;
  if (!points.length) return;
  const width = Math.max(mark.width ?? 0, pixel);
  const [[x, y], [endX, endY]] = [points[0], points[points.length - 1]];
  pen.beginPath();
  if (kind === "circle") pen.arc(x, y, Math.abs(size), 0, 2 * Math.PI);
  else if (kind === "rectangle") pen.roundRect(x, y, endX - x, endY - y, size);
  else for (const point of points) pen.lineTo(...point);
  if (mark.arrow) {
    const heading = Math.atan2(endY - y, endX - x);
    for (const angle of [heading - 0.6, heading + 0.6]) {
      pen.moveTo(endX, endY);
      pen.lineTo(endX - 3.2 * width * Math.cos(angle), endY - 3.2 * width * Math.sin(angle));
    }
  }
  if (colour) {
    pen.fillStyle = colour;
    pen.fill();
  }
  if (outline) {
    pen.setLineDash(mark.dashed ? [3 * width, 3 * width] : []);
    Object.assign(pen, { strokeStyle: outline, lineWidth: width });
    Object.assign(pen, { lineJoin: "round", lineCap: "round" });
    pen.stroke();
  }
}
