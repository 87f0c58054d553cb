// Python's own thread. It is sent requests, and posts the news that python.js describes.

import { startApp } from "./start-python.js";

const APP = new URL("../../", import.meta.url).href;
const RUNTIME = `${APP}libraries/pyodide/`;
const PROMPT_PRINTS = 200; // in one request. More are gathered, so that a loop floods nothing
const PRINT_MS = 100;
const MOST_PRINTED = 20_000;

/** Counts the bytes of each download, Pyodide's own too. */
function reportProgress() {
  const plainFetch = fetch;
  let loaded = 0;
  self.fetch = async (address, options) => {
    const response = await plainFetch(address, options);
    if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
    const counter = new TransformStream({
      transform(chunk, controller) {
        loaded += chunk.length;
        postMessage({ loaded });
        controller.enqueue(chunk);
      },
    });
    // Not every host knows this type, without which a browser will not compile the file.
    const isWasm = response.url.endsWith(".wasm");
    const headers = isWasm ? { "Content-Type": "application/wasm" } : response.headers;
    return new Response(response.body?.pipeThrough(counter), { headers });
  };
  return () => Object.assign(self, { fetch: plainFetch });
}

const printer = {
  decoder: new TextDecoder(),
  text: "",
  prints: 0,
  flushed: 0,
  /** @param {Uint8Array} bytes */
  write(bytes) {
    printer.text += printer.decoder.decode(bytes.slice(), { stream: true });
    if (++printer.prints < PROMPT_PRINTS || Date.now() > printer.flushed + PRINT_MS)
      printer.flush();
    return bytes.length;
  },
  flush() {
    if (printer.text) postMessage({ printed: printer.text.slice(-MOST_PRINTED) });
    printer.text = "";
    printer.flushed = Date.now();
  },
};

async function load() {
  const stopReporting = reportProgress();
  const runtime = async () => {
    const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
      import(`${RUNTIME}pyodide.js`),
      import(`${RUNTIME}pyodide.asm.js`),
    ]);
    return loadPyodide({ indexURL: RUNTIME, createPyodideModule, env: { PYTHONUNBUFFERED: "1" } });
  };
  const archive = fetch(`${APP}python.zip`).then((response) => response.arrayBuffer());
  const [pyodide, files] = await Promise.all([runtime(), archive]);
  stopReporting();
  pyodide.setStdout({ write: printer.write });
  pyodide.setStderr({ write: printer.write });
  pyodide.setStdin({ stdin: () => null });
  pyodide.unpackArchive(files, "zip", { extractDir: "/forager" });
  return startApp(pyodide);
}

const loading = load();
self.onmessage = async ({ data: request }) => {
  try {
    const answer = await loading;
    printer.prints = 0;
    const reply = answer(request);
    printer.flush();
    postMessage({ reply });
  } catch (error) {
    postMessage({ failure: String(error).trim().split("\n").at(-1) });
  }
};
// Pyodide only logs some failures to load.
self.onunhandledrejection = ({ reason }) => postMessage({ failure: String(reason) });
