// The grid page: its overlays, editor, charts and console.

const CONSOLE_LINES = 200;
const MOST_UPLOAD_BYTES = 100_000;
const BAND_REST_MS = 50; // between slices of work, for the rest of the class
const PIN_COLOURS = ["#e69f00", "#cc79a7", "#56b4e9"];

class GridView {
  speeds = { steps: [1, 3, 10, 30, 60, 200, 600, 2000, 8000, Infinity], first: 60 };
  keys = { ArrowUp: 0, ArrowRight: 1, ArrowDown: 2, ArrowLeft: 3 };

  constructor(page, line, history) {
    Object.assign(this, { page, line, history, epsilons: [], lines: [], pins: [], band: null });
    this.board = new GridCanvas(page.is("board"));
    this.charts = [
      new Chart(page.is("reward-chart"), () => this.board.scene && this.rewardChart()),
      new Chart(page.is("epsilon-chart"), () => this.board.scene && this.epsilonChart()),
    ];
    this.wireOverlays();
    this.wireEditor();
    this.wireComparing();
  }

  take(reply, buffers, isNewRun) {
    const { board, page } = this;
    if (isNewRun) Object.assign(this, { lines: [] });
    if (isNewRun) board.places = [];
    if (reply.scene) board.scene = reply.scene;
    const [bytes] = buffers;
    board.table = bytes && new Float32Array(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));
    this.epsilons.splice(reply.first, Infinity, ...reply.epsilons);
    if (isNewRun || reply.console.length) {
      this.lines = [...this.lines, ...reply.console].slice(-CONSOLE_LINES);
      page.is("console").textContent = this.lines.join("\n");
      page.is("console").scrollTop = 1e9;
    }
    const paragraphs = reply.explanation.map((text) => Object.assign(document.createElement("p"), { textContent: text }));
    page.is("explanation").replaceChildren(...paragraphs);
    this.showLegend();
    this.showCell();
  }

  showFrame(frame) {
    this.board.frame = frame;
  }

  draw(ms, stale) {
    if (!this.board.frame) return;
    const wasMoving = this.moving;
    this.moving = this.board.glide(ms);
    if (stale || this.moving || wasMoving) this.board.draw();
  }

  wireOverlays() {
    const names = ["values", "visits", "arrows", "path"];
    const read = ({ target } = {}) => {
      const rival = { values: "visits", visits: "values" }[target?.dataset.overlay]; // one shading at a time
      if (rival && target.checked) this.page.overlay(rival).checked = false;
      names.forEach((name) => (this.board.overlays[name] = this.page.overlay(name).checked));
      if (this.board.scene) this.showLegend();
    };
    names.forEach((name) => this.page.overlay(name).addEventListener("change", read));
    read();
    const point = (cell) => {
      this.board.pointed = this.page.tab === "overlays" ? cell : null;
      this.showCell();
    };
    this.board.canvas.addEventListener("pointermove", (event) => point(this.board.cellAt(event)));
    this.board.canvas.addEventListener("pointerleave", () => point(null));
  }

  showLegend() {
    const scale = this.board.scale();
    this.page.is("legend").style.visibility = scale ? "visible" : "hidden";
    if (!scale) return;
    const { name, low, high } = scale;
    const stops = Array.from({ length: 21 }, (_, n) => this.board.shade(low + ((high - low) * n) / 20, scale));
    this.page.is("legend-bar").style.background = `linear-gradient(to right, ${stops})`;
    setText(this.page.is("legend-name"), name);
    setText(this.page.is("legend-low"), String(Number(low.toPrecision(3))));
    setText(this.page.is("legend-high"), String(Number(high.toPrecision(3))));
  }

  showCell() {
    const { pointed, scene } = this.board;
    const numbers = pointed !== null && this.board.numbersOf(pointed);
    if (!numbers?.length) return;
    const values = ARROWS.map((arrow, action) => `${arrow} ${numbers[action].toFixed(2)}`);
    const columns = scene.rows[0].length;
    setText(this.page.is("cell"), `Q at (${pointed % columns}, ${Math.floor(pointed / columns)}):  ${values.join("   ")}`);
  }

  wireEditor() {
    const { board, page, line } = this;
    let [letter, last] = [null, null];
    const letterAt = (cell) => board.scene.rows.join("")[cell];
    const paint = (cell) => {
      if (letter && cell !== null && cell !== last && letterAt(cell) !== letter) line.ask("paint", { cells: [cell], letter });
      last = cell;
    };
    board.canvas.addEventListener("pointerdown", (event) => {
      const cell = board.cellAt(event);
      if (page.tab !== "edit" || cell === null) return;
      const brush = page.root.querySelector("[name=fg-brush]:checked").value;
      [letter, last] = [letterAt(cell) === brush ? "." : brush, null]; // a second click rubs out
      board.canvas.setPointerCapture(event.pointerId);
      paint(cell);
    });
    board.canvas.addEventListener("pointermove", (event) => paint(board.cellAt(event)));
    board.canvas.addEventListener("lostpointercapture", () => (letter = null));
    page.on("map", () => line.ask("map"));
    page.on("upload", () => page.is("file").click());
    page.is("file").addEventListener("change", ({ target }) => {
      const [file] = target.files;
      const reader = new FileReader();
      reader.onload = () => line.ask("upload", { file: reader.result.split(",")[1] ?? "" });
      if (file?.size > MOST_UPLOAD_BYTES) page.notify("That file is too large to be a map for this page.");
      else if (file) reader.readAsDataURL(file);
      target.value = "";
    });
  }

  wireComparing() {
    const { page, line } = this;
    const say = (text) => {
      setText(page.is("comparing"), text);
      this.charts[0].refresh();
    };
    page.on("pin", () => {
      const { label } = this.board.scene;
      this.pins = [...this.pins, { label, rewards: [...this.history] }].slice(-PIN_COLOURS.length);
      say(`Pinned ${label}. Change something, then press Reset and Play.`);
    });
    page.on("band", async () => {
      const [mine, { label }] = [(this.job = {}), this.board.scene];
      for (let anew = true; this.job === mine; anew = false) {
        const { band, stop, run } = await line.ask("band", { anew });
        if (this.job !== mine || !band || run !== (mine.run ??= run)) return say("");
        this.band = stop ? band : null;
        say(stop ? `${label}: the mean of 100 seeds, and their middle 90%.` : `Seed ${band.seeds} of 100…`);
        if (stop) return;
        await pause(BAND_REST_MS);
      }
    });
    page.on("clear", () => {
      Object.assign(this, { pins: [], band: null, job: null });
      say("Cleared.");
    });
  }

  rewardChart() {
    const { episodes, optimum } = this.board.scene;
    const series = this.pins.map((pin, n) => curve(`${n + 1}: ${pin.label}`, pin.rewards, PIN_COLOURS[n]));
    if (this.band) series.push(curve("100 seeds", this.band.mean, INK, { z: 4 }));
    if (optimum !== null) series.push(level(`optimum ${optimum}`, optimum, episodes, "#12a150"));
    const legend = series.map(({ name }) => name);
    if (this.band) series.push(ribbon(this.band.low, this.band.high, INK));
    series.push(curve("this run", this.history, "#0000ff"));
    const min = floorOf([this.history, ...this.pins.map((pin) => pin.rewards), this.band?.low ?? []].flat());
    return chartOptions("Episode Reward", { min: 0, max: episodes }, { scale: true, min }, series, legend);
  }

  epsilonChart() {
    const series = [curve("epsilon", this.epsilons, "#e02020", { lineStyle: { width: 2.5 } })];
    const episodes = { min: 0, max: this.board.scene.episodes, name: "Episode" };
    return chartOptions("Epsilon Decay", episodes, { min: 0, max: 1, interval: 0.5 }, series);
  }
}
