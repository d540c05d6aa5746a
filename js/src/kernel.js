// The conversation with the kernel: one message in flight, and slow work asked for when idle.

/**
 * @typedef {object} Status What the widget says besides its screen.
 * @property {string | null} done The last message answered.
 * @property {string | null} error
 * @property {number | null} share How far the work on the message in flight has got.
 * @property {keyof PAUSES | null} wants What it would do if the user paused.
 * @property {string | null} code
 * @property {number} changes In marimo, how often the traits have changed.
 */

/** How long the user must pause before each kind of slow work is asked for, in milliseconds. */
const PAUSES = { readers: 0, figures: 250, extras: 250, picture: 1000 };
const PATIENCE_MS = 400;

const newId = () => Math.random().toString(36).slice(2);

export class Conversation {
  live = true;
  /** Whether the kernel that made the widget has gone. */
  ended = false;
  /** @type {Action[]} */
  waiting = [];
  /** @type {{id: string, action: Action | null, begun: boolean, slow: boolean} | null} */
  flying = null;
  /** The pane in which the user last acted. */
  pane = "main";
  #acted = performance.now();
  #timer = 0;
  /** @type {any} Any connection that tells when its kernel has gone. */
  #signals;

  /**
   * @param {any} model
   * @param {() => void} redraw
   * @param {(action: Action, status: Status) => void} answered
   */
  constructor(model, redraw, answered) {
    this.model = model;
    this.redraw = redraw;
    this.answered = answered;
    const kernel = model.widget_manager.kernel;
    // VS Code has a look-alike with no server behind it, and so with no way to interrupt.
    const hasServer = /^wss?:/.test(kernel?.serverSettings?.wsUrl);
    /** JupyterLab's connection, which Notebook 7 and Voilà have too. */
    this.kernel = hasServer ? kernel : null;
    this.#signals = kernel?.statusChanged ? kernel : null;
    this.#signals?.statusChanged.connect(this.#watch);
    // When the kernel is shut down or swapped for another, its status does not change.
    this.#signals?.disposed.connect(this.#lose);
  }

  /** @returns {Status} */
  get status() {
    return this.model.get("_status");
  }

  /** @param {Action} action */
  act(action) {
    if (this.ended) return;
    const last = this.waiting.at(-1);
    if (action.replaces && last?.name === action.name && last.key === action.key)
      this.waiting.pop();
    this.waiting.push(action);
    this.pane = action.pane;
    this.#acted = performance.now();
    this.advance();
  }

  unanswered() {
    return this.flying?.action ? [this.flying.action, ...this.waiting] : this.waiting;
  }

  /** Call whenever the status changes. */
  advance() {
    const { flying, status } = this;
    if (flying && flying.id !== status.done) return;
    this.flying = null;
    clearTimeout(this.#timer);
    if (flying?.action) this.answered(flying.action, status);
    const next = this.waiting.shift();
    if (flying && !next) this.#announce();
    if (next) {
      const value = next.key == null ? next.value : [next.key, next.value];
      this.#send(next.name, value, next, flying?.slow);
    } else if (status.wants && !this.ended) {
      const wait = this.#acted + PAUSES[status.wants] - performance.now();
      this.#timer = setTimeout(() => this.#idle(), wait);
    }
  }

  /** Only our own work is ever interrupted, never a cell of the user's that it waits behind. */
  get canStop() {
    return Boolean(this.flying?.begun);
  }

  stop() {
    this.waiting = [];
    if (this.canStop) this.kernel.interrupt();
  }

  close() {
    this.ended = true;
    [this.waiting, this.flying] = [[], null];
    clearTimeout(this.#timer);
    this.#signals?.statusChanged.disconnect(this.#watch);
    this.#signals?.disposed.disconnect(this.#lose);
  }

  /** marimo reruns the cells that read a widget only when the page sets one of its traits. */
  #announce() {
    if ([null, this.status.changes].includes(this.model.get("_seen"))) return;
    this.model.set("_seen", this.status.changes);
    this.model.save_changes();
  }

  #idle() {
    const paused = performance.now() - this.#acted;
    this.#send("idle", paused < PAUSES.picture ? "extras" : "picture", null);
  }

  #watch = (/** @type {unknown} */ _, /** @type {string} */ state) => {
    if (["restarting", "autorestarting", "dead"].includes(state)) this.#lose();
  };

  #lose = () => {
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
    const flying = { id: newId(), action, begun: false, slow };
    this.flying = flying;
    this.#timer = setTimeout(() => {
      flying.slow = true;
      this.redraw();
    }, PATIENCE_MS);
    const content = { id: flying.id, name, value };
    if (!this.kernel) return this.model.send(content);
    // `model.send` may go to a subshell. Its thread would call the model beside a running cell,
    // and no interrupt reaches it. So the same message is addressed to the main shell.
    const { clientId: session, username } = this.kernel;
    const header = { msg_id: flying.id, msg_type: "comm_msg", version: "5.3", session, username };
    this.kernel.sendShellMessage({
      header: { ...header, date: new Date().toISOString() },
      parent_header: {},
      metadata: {},
      buffers: [],
      channel: "shell",
      content: { comm_id: this.model.get("_comm_id"), data: { method: "custom", content } },
    }).onIOPub = (/** @type {any} */ { content }) => {
      if (!content.execution_state) return;
      flying.begun = content.execution_state === "busy";
      // An interrupt can cut a message short before it is answered.
      if (!flying.begun && this.flying === flying) {
        this.flying = null;
        if (this.waiting.length) this.advance();
        this.redraw();
      } else if (flying.slow) this.redraw();
    };
  }
}
