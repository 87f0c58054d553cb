// Buttons, menus, sliders and the rest, as the server describes them.

/** @import { WidgetSpec, Value } from "./messages.js" */
/**
 * @typedef {object} User
 * @property {(label: string, value?: Value, fleeting?: boolean) => Promise<unknown>} use
 * @property {(text: string) => void} notify
 */
/** @typedef {HTMLElement & {latest: WidgetSpec, show: (control: WidgetSpec) => void}} Shown */

import { element, reconcile, setText, sleep } from "./dom.js";

const [HOLD_SECONDS, REPEAT_SECONDS] = [0.35, 0.1];

/** @param {Element} parent @param {WidgetSpec[]} controls @param {User} user */
export function showControls(parent, controls, user) {
  reconcile(
    parent,
    controls,
    ({ kind, label }, index) => `${kind} ${kind === "text" ? index : label}`,
    (control) => MAKERS[control.kind](control, user),
    (/** @type {Shown} */ shown, control) => {
      shown.latest = control;
      shown.className = `fg-${control.kind} ${control.style ? `fg-${control.style}` : ""}`;
      shown.title = control.hint ?? "";
      shown.show(control);
    },
  );
}

/** Presses the button that has this key. @param {Element} panel @param {KeyboardEvent} event */
export function pressKey(panel, event) {
  const target = /** @type {Element} */ (event.target);
  const typing = target.closest("input[type=text], textarea, [contenteditable], dialog");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const button = [...panel.querySelectorAll("button")].find(
    (one) => one.dataset.press?.toLowerCase() === event.key.toLowerCase(),
  );
  if (!button || (event.key === "Enter" && target.closest("button"))) return;
  event.preventDefault();
  if (target instanceof HTMLElement) target.blur(); // or the space bar would press it too
  button.click();
}

/** As a key repeats. @param {HTMLButtonElement} button @param {() => Promise<unknown>} press */
function repeatWhileHeld(button, press) {
  let hold = { isDown: false, repeats: 0 };
  button.onpointerdown = async () => {
    const mine = { isDown: true, repeats: 0 };
    hold = mine;
    const lifted = () => Object.assign(mine, { isDown: false });
    for (const end of ["pointerup", "pointercancel"]) addEventListener(end, lifted, { once: true });
    await sleep(HOLD_SECONDS);
    while (mine.isDown && button.isConnected && !button.disabled) {
      mine.repeats++;
      await Promise.all([press(), sleep(REPEAT_SECONDS)]);
    }
  };
  // Lifting after a hold is not one more press. A key's click has no `detail`.
  button.onclick = ({ detail }) => (detail && hold.repeats) || press();
  button.oncontextmenu = (event) => event.preventDefault();
}

/** @param {HTMLElement} made @param {Shown["show"]} show @returns {Shown} */
function showing(made, show) {
  return /** @type {Shown} */ (Object.assign(made, { show }));
}

/** Sends a value, then shows what the server holds, which a refusal leaves as it was.
 * @param {Shown} shown @param {User} user @param {Value} value */
async function commit(shown, user, value) {
  await user.use(shown.latest.label, value);
  shown.show(shown.latest);
}

/** A box to type a number in. @param {string} name @param {(text: string) => void} send */
function numberBox(name, send) {
  const box = element("input", { type: "text", ariaLabel: name, autocomplete: "off" });
  let typing = false;
  box.oninput = () => {
    typing = true;
  };
  box.onblur = () => {
    if (typing) send(box.value);
    typing = false;
  };
  box.onkeydown = ({ key }) => {
    if (key === "Enter") box.blur();
  };
  /** @param {Value | undefined} value */
  const set = (value) => {
    if (!typing && box.value !== String(value)) box.value = String(value);
  };
  return { box, set };
}

/** @param {"checkbox" | "radio"} type @returns {(control: WidgetSpec, user: User) => Shown} */
function tickBox(type) {
  return ({ label }, user) => {
    const input = element("input", { type, onchange: () => commit(shown, user, input.checked) });
    const shown = showing(element("label", {}, input, label), ({ value }) => {
      input.checked = value === true;
    });
    return shown;
  };
}

/** @type {Record<WidgetSpec["kind"], (control: WidgetSpec, user: User) => Shown>} */
const MAKERS = {
  toggle: tickBox("checkbox"),
  option: tickBox("radio"),

  text() {
    const paragraph = element("p");
    return showing(paragraph, ({ label }) => setText(paragraph, label));
  },

  button({ label, style, key }, user) {
    const button = element("button", { type: "button", onclick: () => user.use(label) }, label);
    if (key) button.dataset.press = key;
    if (style === "pad") repeatWhileHeld(button, () => user.use(label));
    if (style === "tab") button.setAttribute("role", "tab");
    return showing(button, ({ value, disabled }) => {
      button.disabled = disabled ?? false;
      const state = style === "tab" ? "aria-selected" : "aria-current";
      if (value !== undefined) button.setAttribute(state, String(value));
    });
  },

  menu({ label }, user) {
    const menu = element("select", { ariaLabel: label });
    menu.onchange = () => commit(shown, user, menu.value);
    const shown = showing(element("label", {}, label, menu), ({ value, options = [] }) => {
      reconcile(
        menu,
        options,
        String,
        (name) => new Option(name),
        () => {},
      );
      menu.value = String(value);
    });
    return shown;
  },

  number({ label }, user) {
    const { box, set } = numberBox(label, (text) => commit(shown, user, text));
    const shown = showing(element("label", {}, label, box), ({ value }) => set(value));
    return shown;
  },

  slider({ label }, user) {
    const { box, set } = numberBox(`${label} value`, (text) => commit(shown, user, text));
    const slider = element("input", { type: "range", ariaLabel: label });
    let unanswered = 0;
    let held = false;
    slider.oninput = () => {
      held = true;
      set(slider.value);
      if (shown.latest.eager) send();
    };
    slider.onchange = () => {
      held = false;
      if (!shown.latest.eager) send();
      shown.show(shown.latest);
    };
    const send = async () => {
      unanswered++;
      await user.use(label, slider.valueAsNumber, true);
      unanswered--;
      shown.show(shown.latest);
    };
    slider.onblur = () => {
      held = false; // after a drag that ended where it began
    };
    const made = element("div", {}, element("span", {}, label), box, slider);
    const shown = showing(made, ({ value, range: [min, max, step] = [0, 1, 1] }) => {
      if (held || unanswered) return;
      Object.assign(slider, { min, max, step, value });
      set(value);
    });
    return shown;
  },

  upload({ label, limit = 0 }, user) {
    const input = element("input", { type: "file", hidden: true });
    const button = element("button", { type: "button", onclick: () => input.click() }, label);
    input.onchange = () => {
      const file = input.files?.[0];
      if (file && file.size > limit) {
        user.notify(`That file is past the page's limit of ${limit.toLocaleString("en")} bytes.`);
      } else if (file) {
        const reader = new FileReader();
        reader.onload = () => user.use(label, String(reader.result).split(",")[1] ?? "");
        reader.readAsDataURL(file);
      }
      input.value = "";
    };
    return showing(element("span", {}, button, input), () => {});
  },
};
