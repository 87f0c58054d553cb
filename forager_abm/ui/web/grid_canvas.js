// Draws the grid in GAMA's colours.

const FORAGER_COLOURS = { training: "#0000ff", test: "#ffa500", you: "#9b30d9" };
const GROUND_COLOURS = { "#": "rgb(60 60 60)", P: "#7a2618", H: "#12304f" };
const ITEM_COLOURS = { F: "rgb(50 180 50)", C: "#e8b400" };
const ARROWS = ["↑", "→", "↓", "←"];
const [BEST, CHOICE, VISITS, STRIDE] = [4, 5, 6, 7]; // a cell's numbers, after its four Q-values

class GridCanvas {
  constructor(canvas) {
    Object.assign(this, { canvas, places: [], overlays: {}, pointed: null });
  }

  numbersOf(cell) {
    return this.table?.subarray(cell * STRIDE, (cell + 1) * STRIDE);
  }

  // What is shaded, and from what to what.
  scale() {
    const column = this.overlays.visits ? VISITS : this.overlays.values ? BEST : null;
    if (column === null || !this.table) return null;
    let [low, high] = [0, 0];
    for (let at = column; at < this.table.length; at += STRIDE) {
      [low, high] = [Math.min(low, this.table[at]), Math.max(high, this.table[at])];
    }
    if (column === BEST && this.scene.fullBlue) [low, high] = [0, this.scene.fullBlue];
    return { column, low, high, name: column === BEST ? "Largest Q-value" : "Visits" };
  }

  strength(value, { column, low, high }) {
    if (column === VISITS) return Math.sqrt(value / (high || 1));
    return value >= 0 ? Math.min(value / (high || 1), 1) : low ? value / low : 0;
  }

  shade(value, scale) {
    const full = scale.column === VISITS ? [0, 120, 110] : value >= 0 ? [0, 0, 255] : [235, 130, 60];
    return `rgb(${full.map((channel) => 255 + (channel - 255) * this.strength(value, scale))})`;
  }

  cellAt({ offsetX, offsetY }) {
    const [x, y] = [offsetX - this.left, offsetY - this.top].map((at) => Math.floor(at / this.size));
    return this.scene?.rows[y]?.[x] ? y * this.scene.rows[0].length + x : null;
  }

  centre(x, y) {
    return [this.left + (x + 0.5) * this.size, this.top + (y + 0.5) * this.size];
  }

  // Glides each forager toward its cell, and says whether any is still on its way.
  glide(ms) {
    const columns = this.scene.rows[0].length;
    let moving = false;
    this.places = this.frame.cells.map((cell, index) => {
      const goal = [cell % columns, Math.floor(cell / columns)];
      const place = this.places[index] ?? goal;
      const distance = Math.hypot(goal[0] - place[0], goal[1] - place[1]);
      if (distance < 0.01 || distance > 3) return goal;
      moving = true;
      return place.map((at, axis) => at + (goal[axis] - at) * (1 - Math.exp(-ms / 35)));
    });
    return moving;
  }

  draw() {
    const { pen, width, height } = freshContext(this.canvas);
    const { rows, path } = this.scene;
    const size = Math.max(1, Math.floor(Math.min((width - 2) / rows[0].length, (height - 2) / rows.length)));
    const [left, top] = [width - size * rows[0].length, height - size * rows.length].map((spare) => Math.floor(spare / 2));
    Object.assign(this, { size, left, top });
    const scale = this.scale();
    pen.fillStyle = "#d3d3d3";
    pen.fillRect(left, top, size * rows[0].length + 1, size * rows.length + 1);
    rows.forEach((row, y) => [...row].forEach((letter, x) => this.drawCell(pen, letter, x, y, scale)));
    if (this.overlays.path) stroke(pen, path.map(([x, y]) => this.centre(x, y)), "#12a150", Math.max(2, size / 10), [size / 5, size / 8]);
    this.places.forEach(([x, y], index) => this.drawForager(pen, x, y, index));
    if (this.pointed !== null) this.drawValues(pen, this.pointed);
  }

  drawCell(pen, letter, x, y, scale) {
    const { size } = this;
    const cell = y * this.scene.rows[0].length + x;
    const numbers = this.numbersOf(cell);
    const [middleX, middleY] = this.centre(x, y);
    const shaded = scale && numbers?.length && ".S".includes(letter);
    pen.fillStyle = GROUND_COLOURS[letter] ?? (shaded ? this.shade(numbers[scale.column], scale) : "white");
    pen.fillRect(this.left + x * size + 1, this.top + y * size + 1, size - 1, size - 1);
    const ink = shaded && numbers[scale.column] > 0 && this.strength(numbers[scale.column], scale) > 0.5 ? "white" : INK;
    if (letter === "P") disc(pen, middleX, middleY, size * 0.3, "#2b0c06");
    if (ITEM_COLOURS[letter] && !this.frame.eaten.includes(cell)) {
      disc(pen, middleX, middleY, size * (letter === "F" ? 0.46 : 0.28), ITEM_COLOURS[letter]);
    }
    if (letter === "S") write(pen, "S", middleX - size * 0.33, middleY - size * 0.3, size * 0.26, ink);
    if (!numbers || !".S".includes(letter)) return;
    const counts = this.overlays.visits && numbers[VISITS] && size > 24;
    if (this.overlays.arrows && numbers.some(Boolean)) {
      write(pen, ARROWS[numbers[CHOICE]], middleX, middleY - (counts ? size * 0.15 : 0), size * 0.55, ink);
    }
    if (counts) write(pen, numbers[VISITS], middleX, middleY + (this.overlays.arrows ? size * 0.28 : 0), size * 0.28, ink);
  }

  drawForager(pen, x, y, index) {
    const several = this.places.length > 1;
    const turn = (2 * Math.PI * index) / this.places.length; // so that two in one cell both show
    const [middleX, middleY] = this.centre(x + several * 0.16 * Math.cos(turn), y + several * 0.16 * Math.sin(turn));
    const radius = this.size * (several ? 0.24 : 0.3);
    disc(pen, middleX, middleY, radius + Math.max(1, this.size / 18), "white");
    disc(pen, middleX, middleY, radius, FORAGER_COLOURS[this.frame.who]);
    if (several && this.size > 24) write(pen, index, middleX, middleY + 1, radius * 1.3, "white");
  }

  // The four Q-values of a cell, each on the side that its action leads to.
  drawValues(pen, cell) {
    const columns = this.scene.rows[0].length;
    const numbers = this.numbersOf(cell);
    if (!numbers?.length) return;
    const [x, y] = this.centre(cell % columns, Math.floor(cell / columns));
    const reach = Math.max(this.size / 2, 14);
    [[0, -1], [1, 0], [0, 1], [-1, 0]].forEach(([dx, dy], action) => {
      const atX = Math.min(Math.max(x + dx * (reach + 22), 30), this.canvas.clientWidth - 30);
      const atY = Math.min(Math.max(y + dy * (reach + 8), 12), this.canvas.clientHeight - 12);
      pen.fillStyle = action === numbers[CHOICE] ? INK : "#667085";
      pen.fillRect(atX - 29, atY - 11, 58, 22);
      write(pen, numbers[action].toPrecision(3), atX, atY + 1, 14, "white");
    });
  }
}
