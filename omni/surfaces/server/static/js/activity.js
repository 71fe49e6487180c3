// What is going on, how long it has lasted, and the button that stops it.

import { byId, hasKeyboard } from "./dom.js";
import { duration, printable } from "./text.js";

export class Activity {
  #what = "";
  #since = 0;
  #clock;
  #calls = new Map();
  #isAsking = false;
  #isGuess = false; // no event has confirmed it, and the line that was sent may have been lost

  get isBusy() {
    return Boolean(this.#what);
  }

  reset() {
    this.#calls.clear();
    this.#isAsking = false;
    this.#begin("");
  }

  expectWork() {
    if (this.isBusy) return;
    this.#work();
    this.#isGuess = true;
  }

  take(event) {
    switch (event.type) {
      case "server.hello":
        return this.#isGuess && this.reset();
      case "waiting":
        return this.#begin(event.what);
      case "model.reasoning":
        return this.#begin("Thinking");
      case "model.delta":
        return this.#begin("Writing");
      case "model.retry":
        return this.#begin(`Retrying, for try ${event.attempt + 1}`);
      case "tool.start":
        this.#calls.set(event.id, event.name);
        return this.#work();
      case "tool.result":
        this.#calls.delete(event.id);
        return this.#work();
      case "question":
      case "question.answered":
        this.#isAsking = event.type === "question";
        return this.#work();
      case "turn.start":
      case "model.reply":
        return this.#work();
      case "session.idle":
        return this.reset();
    }
  }

  #work() {
    const names = [...new Set(this.#calls.values())].join(", ");
    this.#begin(this.#isAsking ? "Waiting for you" : names ? `Running ${names}` : "Working");
  }

  #begin(what) {
    this.#isGuess = false;
    if (what === this.#what) return;
    [this.#what, this.#since] = [what, Date.now()];
    if (!what && document.activeElement === byId("stop")) byId("prompt").focus();
    byId("activity").hidden = !what || this.#isAsking;
    byId("stop").hidden = !what;
    byId("activity-what").textContent = printable(what);
    const hint = this.#isAsking && hasKeyboard() ? "Shift+Tab to answer, or write to steer" : "Write to steer the turn";
    byId("prompt").placeholder = what ? hint : "Ask Omni";
    clearInterval(this.#clock);
    byId("activity-clock").textContent = "";
    if (what) this.#clock = setInterval(() => this.#tick(), 1000);
  }

  #tick() {
    byId("activity-clock").textContent = duration((Date.now() - this.#since) / 1000);
  }
}
