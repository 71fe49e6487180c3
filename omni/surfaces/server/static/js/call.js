// One line for a tool call. Folded, it still shows a diff, a running command's last lines, or why it failed.

import { diffRows, diffView } from "./diff.js";
import { button, make, mark } from "./dom.js";
import { count, printable } from "./text.js";

const LIVE_LINES = 5;
const LIVE_CHARACTERS = 16_000;
const FOLDED_ROWS = 14;
const SUBJECTS = ["command", "pattern", "path", "url", "task", "question", "name", "text"];

export const subjectOf = (args = {}) => String(args[SUBJECTS.find((name) => name in args)] ?? "");

/** A progress bar redraws its line after a carriage return. */
const asShown = (output) => printable(output.replace(/\r+(\n|$)/g, "$1").split("\n").map(lastDrawn).join("\n")).trimEnd();
const lastDrawn = (line) => line.slice(line.lastIndexOf("\r") + 1);

export class Call {
  #name;
  #rows;
  #state = "running";
  #output = "";
  #denial = "";
  #isOpen = false;
  #isDue = false;
  #head;
  #mark = mark("running");
  #size = make("span.size");
  #body = make("div.body");

  constructor(name, subject, diff = "") {
    this.#name = name;
    this.#rows = diff ? diffRows(diff, { isNamed: true }) : [];
    this.#head = button("button.head", this.#mark, () => this.open(!this.#isOpen));
    this.#head.append(make("span.name", printable(name)), make("span.subject", printable(subject)), this.#size);
    this.element = make("div.call", this.#head, this.#body);
    this.open(false);
  }

  open(isOpen) {
    this.#isOpen = isOpen;
    this.#head.ariaExpanded = isOpen;
    this.#drawSoon();
  }

  addOutput(text) {
    this.#output = (this.#output + text).slice(-LIVE_CHARACTERS);
    this.#drawSoon();
  }

  deny(reason) {
    this.#denial = `Not run: ${reason}`;
    this.end("refused");
  }

  end(state, output = this.#output) {
    [this.#state, this.#output] = [this.#denial ? "refused" : state, output];
    this.#drawSoon();
  }

  #drawSoon() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      const output = asShown(this.#output);
      this.#mark.replaceWith((this.#mark = mark(this.#state)));
      this.#size.replaceChildren(...this.#sizeOf(output));
      this.#body.replaceChildren(...this.#details(output).filter(Boolean));
    });
  }

  #sizeOf(output) {
    if (this.#state !== "done") return [];
    const rows = (kind) => this.#rows.filter((row) => row.kind === kind).length;
    if (this.#rows.length) return [make("span.good", `+${rows("added")}`), " ", make("span.bad", `−${rows("removed")}`)];
    return output.includes("\n") ? [count(output.split("\n").length, "line")] : [];
  }

  #details(output) {
    if (this.#denial) return [make("p.warning", printable(this.#denial))];
    const lines = output.split("\n");
    if (this.#state === "failed") {
      // A command says how it failed at its end; any other tool, at its start.
      const gist = this.#name === "bash" ? lines.slice(-2).join(" ") : lines[0];
      return [this.#isOpen ? make("pre.output", output) : make("p.bad", gist.slice(0, 200))];
    }
    const isWhole = this.#isOpen || this.#name === "ask_user";
    const shown = isWhole ? output : this.#state === "running" && lines.slice(-LIVE_LINES).join("\n");
    return [this.#diff(), shown && make(isWhole ? "pre.output" : "pre.output.live", shown)];
  }

  #diff() {
    if (!this.#rows.length) return null;
    const more = this.#isOpen ? 0 : Math.max(this.#rows.length - FOLDED_ROWS, 0);
    const view = diffView(this.#rows.slice(0, this.#rows.length - more));
    const unfold = () => {
      this.open(true);
      this.#head.focus();
    };
    if (more) view.append(button("button.more", count(more, "more line"), unfold));
    return view;
  }
}
