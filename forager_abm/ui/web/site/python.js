// The worker that stands in for a server. Ending it is the only way to stop an endless loop.

/** @import { Reply, Request } from "../messages.js" */
/**
 * @typedef {object} News What the worker posts. Each has one of these.
 * @property {string} [reply] To the request, as JSON.
 * @property {number} [loaded] The bytes that have been downloaded.
 * @property {string} [printed]
 * @property {string} [failure] Python cannot go on.
 */

const BUSY_MS = 1500;

export class Python {
  /** @type {(news: News) => void} */
  onNews = () => {};
  /** Is told when a request has taken long, and when it is over. @type {(is: boolean) => void} */
  onBusy = () => {};
  /** @type {((reply: Reply) => void) | null} */
  resolve = null;
  hasAnswered = false;
  timer = 0;
  worker = this.start();

  start() {
    const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    /** @param {News} news */
    const take = (news) => {
      if (worker !== this.worker) return;
      if (news.reply) {
        this.hasAnswered = true;
        this.settle(JSON.parse(news.reply));
      } else {
        this.onNews(news);
      }
    };
    worker.onmessage = ({ data }) => take(data);
    worker.onerror = ({ message }) => take({ failure: message ?? "its script did not load" });
    return worker;
  }

  /** @param {Request} request @returns {Promise<Reply>} */
  send(request) {
    if (this.hasAnswered) this.timer = setTimeout(() => this.onBusy(true), BUSY_MS);
    this.worker.postMessage(JSON.stringify(request));
    return new Promise((resolve) => {
      this.resolve = resolve;
    });
  }

  /** @param {Reply} reply */
  settle(reply) {
    clearTimeout(this.timer);
    this.onBusy(false);
    this.resolve?.(reply);
    this.resolve = null;
  }

  /** All that Python knew is lost. */
  restart() {
    this.worker.terminate();
    this.worker = this.start();
    this.hasAnswered = false;
    this.settle({ to: "", frames: [], parts: {}, stop: true });
  }
}
