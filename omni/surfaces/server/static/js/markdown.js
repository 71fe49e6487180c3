// Markdown, which the server renders. Nothing else in the page is ever parsed as HTML.

import { ask } from "./api.js";
import { button, make } from "./dom.js";
import { printable } from "./text.js";

const PAUSE_MS = 70;
const RETRY_MS = 2000;
const BATCH_TEXTS = 100;
const BATCH_CHARACTERS = 200_000; // the server renders no single text longer than this

const stale = new Set();
let isRendering = false;

export class Markdown {
  element = make("div.prose.plain");
  text = "";

  append(more) {
    this.text += more;
    if (this.element.classList.contains("plain")) this.element.append(printable(more));
    this.#renderSoon();
  }

  set(text) {
    if (text === this.text) return;
    const isSameStart = text.startsWith(this.text.trim());
    this.text = text;
    if (!isSameStart || this.element.classList.contains("plain")) this.showPlain();
    this.#renderSoon();
  }

  showPlain() {
    this.element.classList.add("plain");
    this.element.textContent = printable(this.text);
  }

  showRendered(text, html) {
    if (!this.text.startsWith(text)) return;
    this.element.classList.remove("plain");
    this.element.innerHTML = html;
    if (navigator.clipboard) this.element.querySelectorAll("pre").forEach(addCopyButton);
  }

  #renderSoon() {
    if (this.text.length > BATCH_CHARACTERS) {
      stale.delete(this);
      if (!this.element.classList.contains("plain")) this.showPlain();
      return;
    }
    stale.add(this);
    if (!isRendering) renderAll();
  }
}

function addCopyButton(block) {
  const copy = button("button.copy", "Copy", async () => {
    const written = navigator.clipboard.writeText(block.textContent.replace(/\n$/, ""));
    copy.textContent = await written.then(() => "Copied", () => "Not allowed");
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  const frame = make("div.block");
  block.replaceWith(frame);
  frame.append(block, copy);
}

/** The latest first, since they are the ones in sight. */
function nextBatch() {
  const batch = [];
  let size = 0;
  for (const one of [...stale].reverse()) {
    if (batch.length === BATCH_TEXTS || size > BATCH_CHARACTERS) break;
    stale.delete(one);
    if (!one.element.isConnected) continue;
    batch.push(one);
    size += one.text.length;
  }
  return batch;
}

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

async function renderAll() {
  isRendering = true;
  await pause(0);
  while (stale.size) {
    const batch = nextBatch();
    const texts = batch.map((one) => one.text);
    const began = performance.now();
    try {
      const pages = batch.length ? await ask("/api/render", texts) : [];
      batch.forEach((one, index) => one.showRendered(texts[index], pages[index]));
      // A long reply is rendered less often, because a local model wants every core.
      await pause(Math.min(Math.max(PAUSE_MS, 2 * (performance.now() - began)), RETRY_MS / 4));
    } catch {
      for (const one of batch) {
        one.showPlain();
        stale.add(one);
      }
      await pause(RETRY_MS);
    }
  }
  isRendering = false;
}
