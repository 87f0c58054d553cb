// Starts the board in a notebook. No server holds the modules there, so they come with the widget.

/** @import { Send } from "./line.js" */

/** The address of a module, whose own imports are given addresses in turn.
 * @param {string} name @param {Record<string, string>} files @param {Record<string, string>} made
 * @returns {string} */
function addressOf(name, files, made = {}) {
  if (!made[name]) {
    const linked = files[name].replace(
      /from "\.\/(\w+\.js)";/g,
      (_, other) => `from "${addressOf(other, files, made)}";`,
    );
    made[name] = URL.createObjectURL(new Blob([linked], { type: "text/javascript" }));
  }
  return made[name];
}

/** @param {{model: any, el: HTMLElement}} widget */
async function render({ model, el }) {
  const files = model.get("files");
  /** @type {typeof import("./board.js")} */
  const { Board } = await import(addressOf("board.js", files));
  el.classList.add("fg-notebook");
  el.innerHTML = files["board.html"];

  const asked = new Map();
  /** @param {import("./messages.js").Reply} reply */
  const receive = (reply) => {
    asked.get(reply.to)?.(reply);
    asked.delete(reply.to);
  };
  /** @type {Send} */
  const send = (request) =>
    new Promise((resolve) => {
      asked.set(request.id, resolve);
      model.send(request);
    });
  model.on("msg:custom", receive);
  const board = new Board(el, send);
  board.line.ask({ do: "look" });
  return () => {
    board.close();
    model.off("msg:custom", receive);
  };
}

export default { render };
