// Lines that the server has not acted on yet. One that it never does goes back to the prompt.

import { byId, make } from "./dom.js";
import { isCommand, isShell, printable } from "./text.js";

const SETTLING_MS = 1000; // an idle that is followed by more this soon was from before the line was sent

export class Outbox {
  #unsent = [];
  #sent = [];
  #isIdle = true;
  #timer;
  #giveBack;

  constructor(giveBack) {
    this.#giveBack = giveBack;
  }

  add(text) {
    this.#unsent.push(text);
    this.#draw();
  }

  /** `send` says whether the line went. A slash command is not waited for: it is in the transcript by then. */
  flush(send) {
    while (this.#unsent.length && send(this.#unsent[0])) {
      clearTimeout(this.#timer);
      const text = this.#unsent.shift();
      if (!isCommand(text)) this.#sent.push(text);
    }
    this.#draw();
  }

  /** On leaving the conversation. What was sent is the server's, unless the connection `isBroken`. */
  abandon(isBroken) {
    clearTimeout(this.#timer);
    const sent = this.#sent.splice(0);
    this.#giveBack([...(isBroken ? sent : []), ...this.#unsent.splice(0)].join("\n"));
    this.#draw();
  }

  pause() {
    clearTimeout(this.#timer);
  }

  take(event) {
    if (event.type === "session.idle") this.#isIdle = true;
    if (["turn.start", "tool.start", "waiting", "question"].includes(event.type)) this.#isIdle = false;
    if (!this.#sent.length) return;
    if (event.type === "turn.start" || event.type === "turn.steer") {
      // A secret in the text has been redacted by now, so it may not be found as it was typed.
      const text = event.prompt ?? event.text;
      this.#drop(this.#sent.includes(text) ? text : /redacted/i.test(text) && this.#sent.find((one) => !isShell(one)));
    } else if (event.by_user || (event.type === "tool.denied" && this.#isIdle)) {
      this.#drop(this.#sent.find(isShell));
    }
    clearTimeout(this.#timer);
    if (this.#isIdle) this.#timer = setTimeout(() => this.#returnSent(), SETTLING_MS);
  }

  #returnSent() {
    this.#giveBack(this.#sent.splice(0).join("\n"));
    this.#draw();
  }

  #drop(text) {
    if (this.#sent.includes(text)) this.#sent.splice(this.#sent.indexOf(text), 1);
    this.#draw();
  }

  #draw() {
    const rows = [...this.#sent, ...this.#unsent].map((text) => make("li", printable(text.slice(0, 300))));
    byId("queued").replaceChildren(...rows);
  }
}
