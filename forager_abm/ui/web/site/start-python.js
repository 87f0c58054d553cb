// Starts the app in Pyodide, whose files are under /forager. The site's build does so too.

const START = `
import json, os, sys

sys.dont_write_bytecode = True
sys.path.append("/forager/site-packages")
os.chdir("/forager/own")
with open(".environment.json") as file:
    os.environ |= json.load(file)

from forager_abm.ui.hosts.browser import BrowserVisit

BrowserVisit().answer_json
`;

/** Gives the function that answers a request, from JSON to JSON.
 * @param {any} pyodide @returns {(request: string) => string} */
export function startApp(pyodide) {
  return pyodide.runPython(START);
}
