// The WebSocket of one conversation, which comes back by itself and catches up.

import { ask, key } from "./api.js";

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 10_000;
// The wire does not mark the end of the backlog, so a lull stands for it.
const LULL_MS = 80;
const LONGEST_CATCH_UP_MS = 1000;

export class Connection {
  #socket;
  #stream = "";
  #seq = 0;
  #failures = 0;
  #greetedAt = 0;
  #timer;
  #onFrame;
  #onState;

  /** `state` is "connecting", "catching up", "live", "lost" or "closed". */
  constructor(session, onFrame, onState) {
    this.session = session;
    this.state = "connecting";
    this.#onFrame = onFrame;
    this.#onState = onState;
    this.#connect();
  }

  /** Says whether it was sent. */
  send(command) {
    if (this.#socket.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(command));
    return true;
  }

  retryNow() {
    if (this.state === "lost" && this.#socket.readyState === WebSocket.CLOSED) this.#connect();
  }

  close() {
    clearTimeout(this.#timer);
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.state = "closed";
  }

  #connect() {
    clearTimeout(this.#timer);
    const query = new URLSearchParams({ session: this.session, stream: this.#stream, after: this.#seq });
    this.#socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws?${query}`, ["omni", `omni.key.${key()}`]);
    this.#socket.onmessage = (message) => this.#take(JSON.parse(message.data));
    this.#socket.onclose = () => this.#lose();
  }

  #take(frame) {
    if (frame.type === "server.hello") {
      [this.#stream, this.#seq, this.#failures, this.#greetedAt] = [frame.stream, frame.after, 0, performance.now()];
      this.#become("catching up");
    }
    if (frame.type === "server.hello" || frame.type === "session.start") this.session = frame.session;
    this.#seq = frame.seq ?? this.#seq;
    if (this.state === "catching up" && performance.now() - this.#greetedAt < LONGEST_CATCH_UP_MS) {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#become("live"), LULL_MS);
    }
    if (frame.fatal || frame.type === "session.quit") this.close();
    this.#onFrame(frame);
  }

  #lose() {
    clearTimeout(this.#timer);
    const delay = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LAST_RETRY_MS);
    this.#timer = setTimeout(() => this.#connect(), delay * (0.75 + Math.random() / 2));
    this.#become("lost");
    ask("/version").catch(() => {}); // a socket cannot say that its key was refused, but this can
  }

  #become(state) {
    this.state = state;
    this.#onState(state);
  }
}
