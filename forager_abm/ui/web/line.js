// The line to the server: one request at a time, each saying what this browser already has.

const GIVE_UP_MS = 60_000;
const SLOW_MS = 1500;

class Line {
  constructor(model, onReply, onSlow) {
    Object.assign(this, { model, onReply, onSlow, have: {}, queue: [], current: null });
    this.listener = (message, buffers) => this.receive(message, buffers ?? []);
    model.on("msg:custom", this.listener);
  }

  get idle() {
    return !this.current;
  }

  // Resolves with the reply, once it has been shown.
  ask(what, details = {}) {
    return new Promise((resolve) => {
      this.queue.push({ request: { do: what, id: Math.random(), ...details }, resolve });
      this.next();
    });
  }

  next() {
    if (this.current || !this.queue.length || this.closed) return;
    this.current = this.queue.shift();
    this.timers = [setTimeout(this.onSlow, SLOW_MS), setTimeout(() => this.settle({ stop: true }), GIVE_UP_MS)];
    this.model.send({ ...this.current.request, ...this.have });
  }

  receive(message, buffers) {
    if (message.nudge) {
      if (!this.queue.length) this.ask("look");
    } else if (message.to === this.current?.request.id) {
      const scene = message.scene?.number ?? this.have.scene;
      const isNewRun = message.run !== this.have.run;
      this.have = { run: message.run, episodes: message.first + message.rewards.length, scene };
      try {
        this.onReply(message, buffers, isNewRun);
      } catch (error) {
        reportError(error); // anywidget would swallow it
      } finally {
        this.settle(message);
      }
    }
  }

  settle(reply) {
    this.timers.forEach(clearTimeout);
    this.current.resolve(reply);
    this.current = null;
    this.next();
  }

  close() {
    this.closed = true;
    this.timers?.forEach(clearTimeout);
    this.model.off("msg:custom", this.listener);
  }
}
