// The Code tab: which draft is open, and its buttons. Python says what there is to edit.

/** @import { Draft, Reply, Request } from "../messages.js" */
/** @import { Board } from "../board.js" */
/** @import { Kept } from "./drafts.js" */
/** @import { Editor } from "./editor.js" */

import { element, save, setText } from "../dom.js";
import { fromHash, keptDrafts, store, toHash } from "./drafts.js";

const LAST_OPEN = "forager-open-draft";
const [NAVIGATION] = performance.getEntriesByType("navigation");
const IS_RELOADED = /** @type {any} */ (NAVIGATION)?.type !== "navigate";
const FROM_A_LINK = "From a link";
const MOST_PRINTED = 20_000;
const STUCK_MS = 1000; // Python answers sooner, unless the visitor's code holds it
const NOT_KEPT = "This browser's storage is full, so your draft is not kept. Download it.";

export class CodeTab {
  /** @type {Draft[]} */
  sources = [];
  /** The drafts that have been edited or run, by title. */
  edited = keptDrafts();
  /** @type {Kept | undefined} */
  draft;
  /** @type {Editor | undefined} */
  editor;
  /** @type {Promise<unknown>} */
  shown = Promise.resolve();
  printed = "";

  /** @param {Board} board @param {() => void} stopPython */
  constructor(board, stopPython) {
    const { find } = board;
    this.board = board;
    this.find = find;
    find("drafts").onchange = () => this.open(find("drafts").value);
    find("class").oninput = () => this.noteChange();
    find("run").onclick = () => this.send("Run the draft");
    find("mark").onclick = () => this.send("Mark the draft");
    find("save").onclick = () => this.download();
    find("code-link").onclick = () => this.share();
    find("revert").onclick = () => this.editor?.replace(this.draft?.original ?? "");
    find("stop").onclick = () => {
      board.transport.pause();
      const timer = setTimeout(stopPython, STUCK_MS);
      board.use("Stop marking").then(() => clearTimeout(timer));
    };
    addEventListener("storage", () => {
      this.edited = new Map([...this.edited, ...keptDrafts()]); // another tab has made an edit
      if (this.draft) this.open(this.draft.title);
    });
    addEventListener("hashchange", ({ newURL }) => this.openLink(new URL(newURL).hash));
  }

  /** @param {Reply} reply @param {Request} request */
  take({ parts: { code }, fault, notice }, request) {
    const { find } = this;
    if (code !== undefined) {
      find("code").hidden = !code;
      find("code").closest(".fg").classList.toggle("fg-coding", Boolean(code));
      if (code) find("editor").before(find("panel"));
      else find("code").after(find("panel"));
    }
    if (code) this.shown = this.shown.then(() => this.offer(code, request));
    if (fault && notice && fault.file === this.draft?.file && !find("code").hidden) {
      this.editor?.showFault(fault.line, notice);
      this.board.notify("");
    }
  }

  /** The editor follows the brain that the visitor chooses. After a reload it is as they left it.
   * @param {Draft[]} sources @param {Request} request */
  async offer(sources, request) {
    const { Editor } = await import("./editor.js");
    const run = () => this.send("Run the draft");
    this.editor ??= new Editor(this.find("editor"), () => this.noteChange(), run);
    const brain = sources[0].title;
    const isChosen = request.do === "use" && request.name !== "Run the draft";
    const follows = isChosen && this.sources.length && brain !== this.sources[0].title;
    const resumed = IS_RELOADED ? sessionStorage.getItem(LAST_OPEN) : null;
    this.sources = sources;
    this.open(follows ? brain : (this.draft?.title ?? resumed ?? brain));
  }

  /** @param {string} title */
  open(title) {
    const { find, sources, editor } = this;
    const drafts = new Map(sources.map((one) => [one.title, { ...one, original: one.text }]));
    if (this.draft) drafts.set(this.draft.title, this.draft);
    for (const kept of this.edited) drafts.set(...kept);
    const draft = drafts.get(title) ?? [...drafts.values()][0];
    if (draft.title !== this.draft?.title || draft.text !== editor?.text) editor?.open(draft.text);
    this.draft = draft;
    sessionStorage.setItem(LAST_OPEN, draft.title);
    find("drafts").replaceChildren(...[...drafts.keys()].map((one) => element("option", {}, one)));
    find("drafts").value = draft.title;
    find("class").value = draft.name;
    find("mark").hidden = draft.role !== "brain";
    const caution =
      "This code came with a link. It runs when you press Run or Mark: read it first.";
    const usual = "This is your own copy. Run begins again with it.";
    setText(find("code-note"), draft.title.startsWith(FROM_A_LINK) ? caution : usual);
  }

  noteChange() {
    if (!this.draft || !this.editor) return;
    this.draft = { ...this.draft, text: this.editor.text, name: this.find("class").value.trim() };
    this.keep(this.draft);
  }

  /** @param {Kept} draft */
  keep(draft) {
    this.edited.set(draft.title, draft);
    try {
      store(draft);
    } catch {
      this.board.notify(NOT_KEPT);
    }
  }

  /** @param {string} action */
  send(action) {
    this.noteChange();
    this.editor?.clearFault();
    this.printed = "";
    this.print("");
    this.board.transport.pause();
    this.board.use(action, JSON.stringify(this.draft));
  }

  /** @param {string} text */
  print(text) {
    this.printed = (this.printed + text).slice(-MOST_PRINTED);
    requestAnimationFrame(() => {
      setText(this.find("printed"), this.printed);
      this.find("printed").hidden = !this.printed;
    });
  }

  download() {
    if (!this.draft) return;
    const { file, role, name, text } = this.draft;
    const saved = file.replace(/.*\//, "");
    save(saved, new Blob([text]));
    const world = new URLSearchParams(this.board.parts.heading?.link).get("world");
    const subject = role === "world" ? "" : `${world?.replace("your world", "WORLD")} --brain `;
    this.board.notify(`To run it on a desktop: forager run ${subject}${saved}:${name}`);
  }

  async share() {
    const { find, draft, board } = this;
    if (!draft) return;
    const hash = await toHash(draft);
    const text = "It opens these settings and shows this code, which runs when Run is pressed.";
    setText(find("sharing-text"), text);
    find("link").value = new URL(`?${board.parts.heading?.link}${hash}`, location.href).href;
    find("sharing").showModal();
    find("link").select();
  }

  /** Shows the code that an address carries, as a new draft. @param {string} hash */
  async openLink(hash) {
    const sent = await fromHash(hash).catch(() => {
      this.board.notify("The code in this link cannot be read. It may have been cut short.");
    });
    if (!sent) return;
    const kept = [...this.edited.values()].filter(({ title }) => title.startsWith(FROM_A_LINK));
    const same = kept.find(({ text, name }) => text === sent.text && name === sent.name);
    const title = same?.title ?? `${FROM_A_LINK} ${kept.length + 1}: ${sent.name}`;
    if (!same) this.keep({ ...sent, title, original: sent.text });
    await this.board.use("Code");
    await this.shown;
    this.open(title);
  }
}
