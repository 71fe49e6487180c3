// A plan or a protocol: above the prompt while it runs, and in the transcript before and after.

import { byId, make, mark } from "./dom.js";
import { printable } from "./text.js";

function stepRow({ state, text, title, depth = 0, products = [] }) {
  const yielded = products.length && make("span.quiet", ` → ${printable(products.join(", "))}`);
  const row = make(`li.${state}`, mark(state), make("span", printable(text ?? title), yielded));
  row.style.setProperty("--depth", depth);
  return row;
}

export function stepsView(event) {
  const files = Object.values(event.files ?? {}).map((path) => make("p.quiet", `Wrote ${printable(path)}`));
  return make("div.steps", make("h2", printable(event.line.text)), make("ol", ...event.steps.map(stepRow)), ...files);
}

export class Progress {
  #panel = byId("progress");

  reset() {
    this.#panel.hidden = true;
  }

  take(event) {
    if (event.type === "protocol.progress" || (event.type === "plan" && event.state === "running")) {
      this.#panel.replaceChildren(stepsView(event));
      this.#panel.hidden = !event.steps.length;
      requestAnimationFrame(() => [...this.#panel.querySelectorAll("li.active")].at(-1)?.scrollIntoView({ block: "nearest" }));
    } else if (["plan", "turn.end", "session.idle"].includes(event.type)) {
      this.reset();
    }
  }
}
