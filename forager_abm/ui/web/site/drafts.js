// Where drafts are kept: in this browser's storage, and in links.

/** @import { Draft } from "../messages.js" */
/** @typedef {Draft & {original: string}} Kept */

const VERSION = 1;
// One host may have several sites.
const PREFIX = `forager-draft-${VERSION} ${new URL("../../../", import.meta.url).pathname} `;
const IN_A_LINK = `#code${VERSION}=`;
const MOST_BYTES = 200_000;

/** By title. @returns {Map<string, Kept>} */
export function keptDrafts() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return new Map(
    keys.sort().map((key) => [key.slice(PREFIX.length), JSON.parse(localStorage[key])]),
  );
}

/** @param {Kept} draft */
export function store(draft) {
  localStorage.setItem(PREFIX + draft.title, JSON.stringify(draft));
}

/** The end of an address, which a browser never sends to the host. @param {Draft} draft */
export async function toHash({ role, file, name, text }) {
  const plain = new Blob([JSON.stringify({ role, file, name, text })]);
  if (plain.size > MOST_BYTES) throw new Error("it is too long for a link: download it");
  const packed = new Response(plain.stream().pipeThrough(new CompressionStream("deflate")));
  const bytes = new Uint8Array(await packed.arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return IN_A_LINK + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} hash @returns {Promise<Omit<Draft, "title"> | undefined>} */
export async function fromHash(hash) {
  if (!hash.startsWith(IN_A_LINK)) return;
  const base64 = hash.slice(IN_A_LINK.length).replaceAll("-", "+").replaceAll("_", "/");
  const packed = new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]);
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new Error("too long");
      controller.enqueue(chunk);
    },
  });
  const plain = packed.stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit);
  const { role, file, name, text } = await new Response(plain).json();
  const isSound = [file, name, text].every((part) => typeof part === "string");
  if (!isSound || !["brain", "world"].includes(role) || !/^[^/](?!.*\.\.).*\.py$/.test(file)) {
    throw new Error("not a draft");
  }
  return { role, file, name, text };
}
