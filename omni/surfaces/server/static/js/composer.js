// The prompt. What is typed in it outlasts a reload and a change of conversation.

import { byId, hasKeyboard } from "./dom.js";
import { Menu } from "./menu.js";

const DRAFT = "omni.draft";
const MAX_BYTES = 9_000_000; // the server closes a socket that is sent ten million

export class Composer {
  menu = new Menu((text) => this.#set(text));
  #prompt = byId("prompt");
  #sent = [];
  #submit;

  constructor(submit) {
    this.#submit = submit;
    this.#set(sessionStorage.getItem(DRAFT) ?? "");
    this.#prompt.addEventListener("input", () => this.#changed());
    this.#prompt.addEventListener("keydown", (event) => {
      if (!event.isComposing && (this.menu.claim(event) || this.#claim(event))) event.preventDefault();
    });
    byId("composer").onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
  }

  get isAtRest() {
    return !this.#prompt.value && [this.#prompt, document.body].includes(document.activeElement);
  }

  focus() {
    if (hasKeyboard()) this.#prompt.focus();
  }

  giveBack(text) {
    if (text) this.#set([text, this.#prompt.value].filter(Boolean).join("\n"));
  }

  #claim({ key, shiftKey, ctrlKey, metaKey }) {
    if (key === "Enter" && !shiftKey && (hasKeyboard() || ctrlKey || metaKey)) {
      this.#send();
      return true;
    }
    const text = this.#prompt.value;
    const at = text ? this.#sent.indexOf(text) : this.#sent.length;
    const step = { ArrowUp: -1, ArrowDown: 1 }[key];
    const passed = step < 0 ? text.slice(0, this.#prompt.selectionStart) : text.slice(this.#prompt.selectionEnd);
    if (!step || shiftKey || at < 0 || at + step < 0 || passed.includes("\n")) return false;
    this.#set(this.#sent[at + step] ?? "");
    this.menu.offer("");
    return true;
  }

  #send() {
    const text = this.#prompt.value.trim();
    if (new Blob([JSON.stringify(text)]).size > MAX_BYTES) {
      this.#prompt.setCustomValidity("This is over 9 MB. Save it as a file, and name that.");
      this.#prompt.reportValidity();
    } else if (text) {
      this.#sent = [...this.#sent.filter((one) => one !== text), text];
      this.#set("");
      this.#submit(text.toWellFormed());
    }
  }

  #set(text) {
    this.#prompt.value = text;
    this.#changed();
  }

  #changed() {
    const text = this.#prompt.value;
    this.#prompt.rows = Math.min(text.split("\n").length, 10); // where CSS cannot size it
    this.#prompt.setCustomValidity("");
    byId("send").ariaDisabled = !text.trim();
    this.menu.offer(text);
    try {
      sessionStorage.setItem(DRAFT, text);
    } catch {
      sessionStorage.removeItem(DRAFT); // too long to keep
    }
  }
}
