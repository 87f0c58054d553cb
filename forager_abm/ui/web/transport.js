// Play, Pause, Step and the speed. The server sends several frames at once, and they are played here.

const REQUEST_MS = 180;
const TEST_SPEED = 5;

class Transport {
  constructor(page, line, speeds, showFrame) {
    Object.assign(this, { page, line, speeds, showFrame, frames: [], due: 0, nextFrame: 0, owed: 0 });
    const slider = page.is("speed");
    Object.assign(slider, { max: speeds.steps.length - 1, value: speeds.steps.indexOf(speeds.first) });
    slider.addEventListener("input", () => this.showSpeed());
    this.showSpeed();
    this.pause();
    page.on("play", () => this.play());
    page.on("pause", () => this.pause());
    page.on("step", () => this.once("advance", { cycles: 1 }));
    page.on("reset", () => this.once("reset"));
    page.on("episode", () => this.play(this.finished ? null : { episode: line.have.episodes + 1 }));
    page.on("finish", () => this.play({}));
  }

  get speed() {
    const chosen = this.speeds.steps[this.page.is("speed").value];
    return this.finished ? Math.min(chosen, this.speeds.test ?? TEST_SPEED) : chosen;
  }

  showSpeed() {
    const chosen = this.speeds.steps[this.page.is("speed").value];
    const text = chosen === Infinity ? "all at once" : `${chosen.toLocaleString("en")} a second`;
    setText(this.page.is("speed-text"), `Speed: ${text}`);
    this.due = 0;
  }

  // With a goal, hurry to it instead of playing at the chosen speed.
  play(goal = null) {
    this.onStart?.();
    Object.assign(this, { playing: true, goal, due: 0 });
    this.page.root.classList.add("fg-playing");
  }

  pause() {
    this.playing = false;
    this.page.root.classList.remove("fg-playing");
    this.frames.splice(0).forEach(this.showFrame);
  }

  once(what, details) {
    this.onStart?.();
    this.pause();
    this.line.ask(what, details);
  }

  take(reply, isNewRun) {
    this.finished = reply.finished;
    this.page.button("finish").hidden = reply.finished;
    if (isNewRun || reply.skipped) this.frames.length = 0;
    this.frames.push(...reply.frames);
    this.frameMs = Math.max(REQUEST_MS, 1000 / this.speed) / this.frames.length;
    this.nextFrame = Math.min(this.nextFrame, performance.now() + this.frameMs);
    if (!this.playing || this.hurrying || this.speed * REQUEST_MS < 1000) this.frames.splice(0).forEach(this.showFrame);
  }

  get hurrying() {
    return this.goal || this.speed === Infinity;
  }

  // Called for every frame of the screen. A hidden tab gets none, and so asks for nothing.
  tick(now) {
    if (this.playing && this.line.idle && now >= this.due) this.request(now);
    this.nextFrame = Math.max(this.nextFrame, now - 20);
    while (this.frames.length && this.nextFrame <= now) {
      this.showFrame(this.frames.shift());
      this.nextFrame += this.frameMs;
    }
  }

  async request(now) {
    let reply;
    if (this.hurrying) {
      reply = this.line.ask("finish", this.goal ?? {});
    } else {
      const period = Math.max(REQUEST_MS, 1000 / this.speed);
      this.owed += (this.speed * period) / 1000;
      const cycles = Math.floor(this.owed + 1e-6);
      this.owed -= cycles;
      this.due = Math.max(this.due, now - 20) + period;
      reply = this.line.ask("advance", { cycles });
    }
    if ((await reply).stop) this.pause();
  }
}
