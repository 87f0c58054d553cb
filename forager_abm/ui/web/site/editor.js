// CodeMirror, for Python, with a fault shown under its line.

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import * as language from "@codemirror/language";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers, WidgetType } from "@codemirror/view";
import { element } from "../dom.js";

class Message extends WidgetType {
  /** @param {string} text */
  constructor(text) {
    super();
    this.text = text;
  }

  toDOM() {
    return element("div", { className: "fg-fault", role: "alert" }, this.text);
  }
}

const setFault = StateEffect.define();
const fault = StateField.define({
  create: () => Decoration.none,
  /** @param {any} shown @param {any} transaction */
  update: (shown, { effects, changes }) =>
    effects.find((/** @type {any} */ one) => one.is(setFault))?.value ?? shown.map(changes),
  provide: (/** @type {any} */ field) => EditorView.decorations.from(field),
});

/** A long line wraps, and its rest hangs to the right of its own indentation. */
const hangingLines = EditorView.decorations.compute(["doc"], (/** @type {any} */ { doc }) =>
  Decoration.set(
    Array.from({ length: doc.lines }, (_, index) => {
      const { text, from } = doc.line(index + 1);
      const style = `--hang: ${text.search(/[^ ]|$/) + 2}ch`;
      return Decoration.line({ attributes: { style } }).range(from);
    }),
  ),
);

export class Editor {
  /** @param {HTMLElement} parent @param {() => void} onChange @param {() => void} onRun */
  constructor(parent, onChange, onRun) {
    const run = () => {
      onRun();
      return true;
    };
    this.extensions = [
      lineNumbers(),
      history(),
      python(),
      language.indentUnit.of("    "),
      language.indentOnInput(),
      language.bracketMatching(),
      language.syntaxHighlighting(language.defaultHighlightStyle),
      keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap, indentWithTab]),
      EditorView.lineWrapping,
      hangingLines,
      fault,
      EditorView.contentAttributes.of({ "aria-label": "Python code" }),
      EditorView.updateListener.of((/** @type {any} */ update) => update.docChanged && onChange()),
    ];
    this.view = new EditorView({ parent });
  }

  /** @returns {string} */
  get text() {
    return this.view.state.doc.toString();
  }

  /** Another file, with no history. @param {string} doc */
  open(doc) {
    this.view.setState(EditorState.create({ doc, extensions: this.extensions }));
  }

  /** As an edit, which can be undone. @param {string} insert */
  replace(insert) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert } });
  }

  /** @param {number} number @param {string} text */
  showFault(number, text) {
    const { doc } = this.view.state;
    const line = doc.line(Math.min(Math.max(number, 1), doc.lines));
    const marks = Decoration.set([
      Decoration.line({ class: "fg-faulty-line" }).range(line.from),
      Decoration.widget({ widget: new Message(text), block: true, side: 1 }).range(line.to),
    ]);
    const scroll = EditorView.scrollIntoView(line.from, { y: "center" });
    this.view.dispatch({ effects: [setFault.of(marks), scroll] });
  }

  clearFault() {
    this.view.dispatch({ effects: setFault.of(Decoration.none) });
  }
}
