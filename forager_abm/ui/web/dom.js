// Small helpers for the document.

/** @typedef {(name: string) => any} Find Gives the element with this `data-is`. */

/** @param {Element} root @returns {Find} */
export function finder(root) {
  return (name) => root.querySelector(`[data-is="${name}"]`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {object} properties @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Gives `parent` one child for each item. A child whose key is unchanged stays, with its focus.
 * @template Item
 * @param {Element} parent @param {Item[]} items
 * @param {(item: Item, index: number) => string} keyOf
 * @param {(item: Item) => HTMLElement} make
 * @param {(child: any, item: Item) => void} update
 */
export function reconcile(parent, items, keyOf, make, update) {
  const keys = items.map(keyOf);
  const kept = new Map();
  for (const child of [...parent.children]) {
    const key = child.getAttribute("data-key") ?? "";
    if (keys.includes(key)) kept.set(key, child);
    else child.remove();
  }
  items.forEach((item, index) => {
    const child = kept.get(keys[index]) ?? make(item);
    if (parent.children[index] !== child) {
      child.dataset.key = keys[index];
      parent.insertBefore(child, parent.children[index] ?? null);
    }
    update(child, item);
  });
}

/** @param {number} seconds */
export function sleep(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}

/** @param {import("./messages.js").Download} file */
export function download({ name, base64 }) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  save(name, new Blob([bytes]));
}

/** @param {string} name @param {Blob} content */
export function save(name, content) {
  const href = URL.createObjectURL(content);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
