// The conversation with the kernel. Only one message is in flight at a time, and later actions
// wait in a queue. Slow background work is asked for only when the user pauses.

/**
 * @typedef {object} Status The state of the kernel's side of the conversation.
 * @property {string | null} done The id of the last message answered.
 * @property {string | null} error
 * @property {number | null} share The progress on the message in flight, from 0 to 1.
 * @property {keyof PAUSES | null} wants The kind of background work that is left to do.
 * @property {string | null} code The answer to "Copy code".
 * @property {number} changes In marimo, how often the traits have changed.
 */

/** How long the user must pause before each kind of slow work is asked for, in milliseconds. */
const PAUSES = { readers: 0, figures: 250, extras: 250, picture: 1000 };
/** A message that is unanswered for this long gets a progress bar. */
const SLOW_MS = 400;

const newId = () => Math.random().toString(36).slice(2);

export class Conversation {
  live = true;
  /** Whether the kernel that made the widget has gone. */
  ended = false;
  /** @type {Action[]} */
  waiting = [];
  /**
   * The unanswered message. It has `begun` once the kernel works on it, and is `slow` after SLOW_MS.
   * @type {{id: string, action: Action | null, begun: boolean, slow: boolean} | null}
   */
  inFlight = null;
  /** The pane in which the user last acted. */
  pane = "main";
  #lastActionTime = performance.now();
  #timer = 0;
  /** @type {any} The connection whose signals say when the kernel has gone, if there is one. */
  #signals;

  /**
   * @param {any} model
   * @param {() => void} redraw
   * @param {(action: Action, status: Status) => void} answered Called with each answered action.
   */
  constructor(model, redraw, answered) {
    this.model = model;
    this.redraw = redraw;
    this.answered = answered;
    const kernel = model.widget_manager.kernel;
    // VS Code's kernel object has no server behind it, and so no way to interrupt.
    const hasServer = /^wss?:/.test(kernel?.serverSettings?.wsUrl);
    /** The connection to the kernel in JupyterLab, Notebook 7 and Voilà. Null on other hosts. */
    this.kernel = hasServer ? kernel : null;
    this.#signals = kernel?.statusChanged ? kernel : null;
    this.#signals?.statusChanged.connect(this.#onKernelStatus);
    // When the kernel is shut down or swapped for another, its status does not change.
    this.#signals?.disposed.connect(this.#onKernelLost);
  }

  /** @returns {Status} */
  get status() {
    return this.model.get("_status");
  }

  /** @param {Action} action It is sent as soon as the earlier ones have been answered. */
  act(action) {
    if (this.ended) return;
    const last = this.waiting.at(-1);
    if (action.replaces && last?.name === action.name && last.key === action.key)
      this.waiting.pop();
    this.waiting.push(action);
    this.pane = action.pane;
    this.#lastActionTime = performance.now();
    this.advance();
  }

  unanswered() {
    return this.inFlight?.action ? [this.inFlight.action, ...this.waiting] : this.waiting;
  }

  /** Send the next message if the last has been answered. Call it whenever the status changes. */
  advance() {
    const { inFlight, status } = this;
    if (inFlight && inFlight.id !== status.done) return;
    this.inFlight = null;
    clearTimeout(this.#timer);
    if (inFlight?.action) this.answered(inFlight.action, status);
    const next = this.waiting.shift();
    if (inFlight && !next) this.#notifyMarimo();
    if (next) {
      const value = next.key == null ? next.value : [next.key, next.value];
      this.#send(next.name, value, next, inFlight?.slow);
    } else if (status.wants && !this.ended) {
      const wait = this.#lastActionTime + PAUSES[status.wants] - performance.now();
      this.#timer = setTimeout(() => this.#requestIdleWork(), wait);
    }
  }

  /** Whether the kernel is working on our message. A user's running cell is never interrupted. */
  get canStop() {
    return Boolean(this.inFlight?.begun);
  }

  stop() {
    this.waiting = [];
    if (this.canStop) this.kernel.interrupt();
  }

  close() {
    this.ended = true;
    this.waiting = [];
    this.inFlight = null;
    clearTimeout(this.#timer);
    this.#signals?.statusChanged.disconnect(this.#onKernelStatus);
    this.#signals?.disposed.disconnect(this.#onKernelLost);
  }

  /** marimo reruns the cells that read a widget only when the page sets one of its traits. */
  #notifyMarimo() {
    if ([null, this.status.changes].includes(this.model.get("_seen"))) return;
    this.model.set("_seen", this.status.changes);
    this.model.save_changes();
  }

  #requestIdleWork() {
    const paused = performance.now() - this.#lastActionTime;
    this.#send("idle", paused < PAUSES.picture ? "extras" : "picture", null);
  }

  #onKernelStatus = (/** @type {unknown} */ _, /** @type {string} */ state) => {
    if (["restarting", "autorestarting", "dead"].includes(state)) this.#onKernelLost();
  };

  #onKernelLost = () => {
    this.close();
    this.redraw();
  };

  /**
   * @param {string} name
   * @param {unknown} value
   * @param {Action | null} action
   * @param {boolean} slow Whether the user has already been kept waiting.
   */
  #send(name, value, action, slow = false) {
    const inFlight = { id: newId(), action, begun: false, slow };
    this.inFlight = inFlight;
    this.#timer = setTimeout(() => {
      inFlight.slow = true;
      this.redraw();
    }, SLOW_MS);
    const content = { id: inFlight.id, name, value };
    if (!this.kernel) return this.model.send(content);
    // `model.send` may go to a subshell. Its thread would call the model beside a running cell,
    // and no interrupt reaches it. So the same message is addressed to the main shell.
    const { clientId: session, username } = this.kernel;
    const header = { msg_id: inFlight.id, msg_type: "comm_msg", version: "5.3", session, username };
    this.kernel.sendShellMessage({
      header: { ...header, date: new Date().toISOString() },
      parent_header: {},
      metadata: {},
      buffers: [],
      channel: "shell",
      content: { comm_id: this.model.get("_comm_id"), data: { method: "custom", content } },
    }).onIOPub = (/** @type {any} */ { content }) => {
      if (!content.execution_state) return;
      inFlight.begun = content.execution_state === "busy";
      // An interrupt can cut a message short before it is answered.
      if (!inFlight.begun && this.inFlight === inFlight) {
        this.inFlight = null;
        if (this.waiting.length) this.advance();
        this.redraw();
      } else if (inFlight.slow) this.redraw();
    };
  }
}
