// Small helpers. These files are joined into one module, in the order that board.py gives.

const FONT = "system-ui, sans-serif";
const INK = "#1c2330";

function parts(root) {
  return {
    root,
    is: (name) => root.querySelector(`[data-is="${name}"]`),
    button: (name) => root.querySelector(`[data-do="${name}"]`),
    on(name, action) {
      this.button(name)?.addEventListener("click", action);
    },
    overlay: (name) => root.querySelector(`[data-overlay="${name}"]`),
  };
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function download({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

function showMonitors(list, monitors) {
  Object.entries(monitors).forEach(([name, value], index) => {
    if (!list.children[index]) {
      const box = list.appendChild(document.createElement("div"));
      box.appendChild(document.createElement("dt")).textContent = name;
      box.appendChild(document.createElement("dd")).setAttribute("aria-label", name);
    }
    setText(list.children[index].lastChild, value);
  });
}

// A cleared drawing context in CSS pixels, sharp on any screen.
function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  return { pen, width, height };
}

function disc(pen, x, y, radius, colour) {
  pen.beginPath();
  pen.arc(x, y, Math.max(radius, 0), 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

function stroke(pen, points, colour, width, dashes = []) {
  pen.beginPath();
  points.forEach(([x, y]) => pen.lineTo(x, y));
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

function write(pen, text, x, y, size, colour = INK) {
  Object.assign(pen, { font: `600 ${size}px ${FONT}`, fillStyle: colour, textAlign: "center", textBaseline: "middle" });
  pen.fillText(text, x, y);
}
