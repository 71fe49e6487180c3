// The settings in force, and what the conversation has used.

import { byId, make } from "./dom.js";
import { compact, count, dollars, printable } from "./text.js";

export class Status {
  #state = null;
  #used = 0;
  #total = 0;
  #cost = 0;

  constructor(send) {
    byId("modes").onchange = ({ target }) => send({ type: "set_mode", mode: target.value }) || this.#showMode();
  }

  reset() {
    this.#used = this.#total = this.#cost = 0;
    byId("usage").replaceChildren();
  }

  take(event) {
    if (event.type === "session.state") {
      this.#state = event;
      byId("model").textContent = printable(`${event.model} · ${event.strategy}`);
      this.#showMode();
    } else if (event.type === "model.usage") {
      const tokens = (event.usage.input ?? 0) + (event.usage.output ?? 0);
      this.#total += tokens;
      this.#cost += event.cost ?? 0;
      if (!event.role) this.#used = tokens || this.#used;
    } else {
      return;
    }
    if (this.#state) this.#showUsage(this.#state.window);
  }

  #showMode() {
    for (const radio of byId("modes").elements) radio.checked = radio.value === this.#state?.mode;
  }

  #showUsage(window) {
    const share = Math.min(this.#used / Math.max(window, 1), 1);
    const parts = [
      this.#total && make("span.tokens", `${compact(this.#total)} tokens`),
      make(share >= 0.8 ? "span.warning" : "span", `${Math.round(share * 100)}% of ${Math.round(window / 1000)}k`),
      this.#cost && make("span", dollars(this.#cost)),
    ];
    byId("usage").replaceChildren(...parts.filter(Boolean));
    byId("usage").title = `${count(this.#used, "token")} in the window, and ${count(this.#total, "token")} used in all`;
  }
}
