// The line to the server: one request at a time, sent again until it is answered.

/** @import { Forgotten, Reply, Request, Waiting } from "./messages.js" */
/** @typedef {(request: Request) => Promise<Reply | Waiting | Forgotten>} Send */
/**
 * @typedef {object} Listener
 * @property {(reply: Reply, request: Request) => void} replied
 * @property {(trouble: string) => void} troubled Is given "" once all is well.
 * @property {() => Request} reopening The request that brings back a forgotten run.
 */

import { sleep } from "./dom.js";

const RETRY_SECONDS = 0.5;
const MOST_WAITING = 30;
const NO_CONNECTION = "The server cannot be reached. Your run is safe, and the page keeps trying.";

export class Line {
  /** @type {{request: Request, resolve: (reply?: Reply) => void}[]} */
  queue = [];
  idle = true;
  closed = false;
  /** What every request says of this browser. */
  known = { visit: "", run: "", after: "" };

  /** @param {Send} send @param {Listener} listener */
  constructor(send, listener) {
    this.send = send;
    this.listener = listener;
  }

  /** Resolves once the reply has been shown. @param {Request} request */
  ask(request) {
    /** @type {Promise<Reply | undefined>} */
    const answered = new Promise((resolve) => {
      if (this.queue.length < MOST_WAITING) this.queue.push({ request, resolve });
      else resolve(undefined);
    });
    if (this.idle) this.work();
    return answered;
  }

  /** Asks in place of a like request that still waits its turn. @param {Request} request */
  askInstead(request) {
    const last = this.queue.at(-1)?.request;
    if (last?.do === request.do && last.name === request.name && !last.lifted) {
      this.queue.pop()?.resolve();
    }
    return this.ask(request);
  }

  async work() {
    this.idle = false;
    for (let next = this.queue.shift(); next; next = this.queue.shift()) {
      next.resolve(await this.exchange(next.request));
    }
    this.idle = true;
  }

  /** @param {Request} asked @returns {Promise<Reply | undefined>} */
  async exchange(asked) {
    const request = { ...this.known, ...asked, id: Math.random().toString(36).slice(2) };
    while (!this.closed) {
      const reply = await this.send(request).catch(() => null);
      if (!reply) {
        this.listener.troubled(NO_CONNECTION);
        await sleep(RETRY_SECONDS);
      } else if ("waiting" in reply) {
        this.listener.troubled(reply.waiting);
      } else if ("forgotten" in reply) {
        const reopened = await this.exchange(this.listener.reopening());
        return reopened?.parts.heading && this.exchange(asked);
      } else {
        this.take(reply, request);
        return reply;
      }
    }
  }

  /** @param {Reply} reply @param {Request} request */
  take(reply, request) {
    const run = reply.parts.heading?.run ?? this.known.run;
    this.known = { ...this.known, run, after: reply.to };
    this.listener.troubled("");
    try {
      this.listener.replied(reply, request);
    } catch (error) {
      reportError(error); // and go on answering the buttons
    }
  }
}
