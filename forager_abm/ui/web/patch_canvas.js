// Draws each patch as a gauge, at the end of its scrolling timeline.

const TIMELINE_STEPS = 50;
const PATCH_COLOURS = { cue: "#b9c2d0", truth: INK, decoded: "#0072b2", bayes: "#cc79a7", paid: "#32b432", unpaid: "#d55e00" };
const [LOWEST_CUE, HIGHEST_CUE] = [-0.15, 1.7];
const GAUGE_WIDTH = 124;

// `lag` is the part of a step that the timeline has still to scroll.
function drawPatches(canvas, steps, shown, lag) {
  const { pen, width, height } = freshContext(canvas);
  const laneHeight = height / 3;
  for (const patch of [0, 1, 2]) {
    const [top, bottom] = [patch * laneHeight + 30, (patch + 1) * laneHeight - 10];
    const within = (value) => Math.min(Math.max(value, LOWEST_CUE), HIGHEST_CUE);
    const y = (value) => bottom - ((within(value) - LOWEST_CUE) / (HIGHEST_CUE - LOWEST_CUE)) * (bottom - top);
    const lane = { patch, top, bottom, y, right: width - GAUGE_WIDTH - 10 };
    drawTimeline(pen, lane, steps, shown, lag);
    drawGauge(pen, lane, steps.at(-1), shown);
  }
}

function drawTimeline(pen, { patch, top, bottom, y, right }, steps, shown, lag) {
  const pitch = right / TIMELINE_STEPS;
  const x = (index) => right - (steps.length - index - 0.5 - lag) * pitch;
  pen.save();
  pen.beginPath();
  pen.rect(0, top - 26, right, bottom - top + 26);
  pen.clip();
  pen.fillStyle = "#f5f7fa";
  pen.fill();
  steps.forEach((step, index) => {
    pen.fillStyle = PATCH_COLOURS.cue;
    pen.fillRect(x(index) - pitch * 0.38, y(0), pitch * 0.76, y(step.cues[patch]) - y(0));
    const outcome = outcomeAt(step, patch);
    if (outcome === "paid") disc(pen, x(index), top - 13, 6.5, PATCH_COLOURS.paid);
    if (outcome === "unpaid") write(pen, "×", x(index), top - 13, 22, PATCH_COLOURS.unpaid);
  });
  stroke(pen, [[0, y(1)], [right, y(1)]], "#667085", 1, [2, 4]);
  for (const name of shown) {
    const points = steps.flatMap((step, index) => (step[name] ? [[x(index), y(step[name][patch])]] : []));
    stroke(pen, points, PATCH_COLOURS[name], name === "truth" ? 2 : 2.5);
  }
  pen.restore();
}

function outcomeAt(step, patch) {
  const pushes = step.actions.flatMap((action, forager) => (action === patch ? [step.paid[forager]] : []));
  return pushes.length ? (pushes.includes(true) ? "paid" : "unpaid") : null;
}

function drawGauge(pen, { patch, top, bottom, y, right }, step, shown) {
  const left = right + 10;
  const outcome = step && outcomeAt(step, patch);
  const revealed = step && shown.includes("truth");
  pen.beginPath();
  pen.roundRect(left + 2, top - 25, GAUGE_WIDTH - 4, bottom - top + 24, 10);
  pen.fillStyle = revealed && step.truth[patch] >= 1 ? "#ddf5dd" : "white";
  pen.fill();
  Object.assign(pen, { strokeStyle: PATCH_COLOURS[outcome] ?? "#cfd6e0", lineWidth: outcome ? 4 : 1.5 });
  pen.stroke();
  write(pen, `Patch ${patch + 1}`, left + GAUGE_WIDTH / 2, top - 9, 17);
  if (!step) return;
  if (revealed) write(pen, `mean ${step.means[patch]}`, left + GAUGE_WIDTH / 2, top + 10, 14, "#4a5568");
  const bars = [["cue", step.cues], ...shown.map((name) => [name, step[name]])].filter(([, values]) => values);
  const pitch = (GAUGE_WIDTH - 24) / bars.length;
  bars.forEach(([name, values], index) => {
    pen.fillStyle = PATCH_COLOURS[name];
    pen.fillRect(left + 14 + index * pitch, y(0), pitch - 4, y(Math.min(Math.max(values[patch], 0), 1.35)) - y(0));
  });
  stroke(pen, [[left + 6, y(1)], [left + GAUGE_WIDTH - 6, y(1)]], "#667085", 1, [2, 4]);
}
