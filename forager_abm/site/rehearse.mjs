// node rehearse.mjs RUNTIME FOLDER SCRIPT: starts the app from FOLDER, and runs a Python script.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [runtime, root, script] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(`${runtime}/pyodide.mjs`));
const { startApp } = await import(pathToFileURL(`${runtime}/start.mjs`));

const python = await loadPyodide();
python.FS.mkdir("/forager");
python.FS.mount(python.FS.filesystems.NODEFS, { root }, "/forager");
try {
  startApp(python);
  python.runPython(readFileSync(script, "utf8"));
} catch (error) {
  console.error(error.message.trim().split("\n").at(-1));
  process.exitCode = 1;
}
