// The slash commands that fit what has been typed.

import { byId, make, withAttributes } from "./dom.js";
import { printable } from "./text.js";

export class Menu {
  commands = [];
  #list = byId("menu");
  #prompt = byId("prompt");
  #offered = [];
  #chosen = 0;
  #complete;

  constructor(complete) {
    this.#complete = complete;
    this.#list.onmousedown = (event) => event.preventDefault(); // the prompt keeps the focus
    this.#prompt.addEventListener("blur", () => this.offer(""));
  }

  offer(typed) {
    const start = /^\/([\w:-]*)$/.exec(typed)?.[1].toLowerCase();
    const rank = ({ name }) => (name === start ? 0 : name.startsWith(start) ? 1 : 2);
    const fitting = start === undefined ? [] : this.commands.filter(({ name }) => name.includes(start));
    this.#offered = fitting.sort((one, other) => rank(one) - rank(other));
    this.#list.replaceChildren(...this.#offered.map((command, index) => this.#option(command, index)));
    this.#list.hidden = !this.#offered.length;
    this.#choose(0);
  }

  /** Says whether the key was the menu's. */
  claim({ key, shiftKey }) {
    const command = this.#offered[this.#chosen];
    if (!command || shiftKey) return false;
    const total = this.#offered.length;
    if (key === "ArrowDown" || key === "ArrowUp") this.#choose((this.#chosen + (key === "ArrowUp" ? total - 1 : 1)) % total);
    else if (key === "Tab" || (key === "Enter" && this.#prompt.value !== `/${command.name}`)) this.#complete(`/${command.name} `);
    else if (key === "Escape") this.offer("");
    else return false;
    return true;
  }

  #option(command, index) {
    const usage = make("span.usage", `/${command.name} `, make("span.quiet", printable(command.arguments)));
    const option = make("li", usage, make("span.summary", printable(command.summary)));
    option.onclick = () => this.#complete(`/${command.name} `);
    return withAttributes(option, { id: `command-${index}`, role: "option" });
  }

  #choose(chosen) {
    this.#chosen = chosen;
    [...this.#list.children].forEach((option, index) => (option.ariaSelected = index === chosen));
    const option = this.#list.children[chosen];
    option?.scrollIntoView({ block: "nearest" });
    if (option) this.#prompt.setAttribute("aria-activedescendant", option.id);
    else this.#prompt.removeAttribute("aria-activedescendant");
  }
}
