// Outside text made safe to read, and the wording of numbers.

import { make } from "./dom.js";

const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const UNSEEN = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

export const printable = (text) => text.replace(ESCAPES, "").replace(CONTROLS, "");

/** Spells out what is invisible or reorders a line: a person who approves text must see all of it. */
export function revealed(text) {
  const nodes = document.createDocumentFragment();
  text.split(UNSEEN).forEach((part, index) => nodes.append(index % 2 ? make("span.control", spelt(part)) : part));
  return nodes;
}

function spelt(character) {
  const code = character.codePointAt(0).toString(16);
  if (character === "\r") return "\\r";
  return code.length > 2 ? `\\u${code.padStart(4, "0")}` : `\\x${code.padStart(2, "0")}`;
}

export const isCommand = (text) => /^\/[A-Za-z][\w:-]*([ \t].*)?$/.test(text.trim());
export const isShell = (text) => /^! *[^\s![]/.test(text);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (cost) => `$${cost.toFixed(cost >= 0.1 ? 2 : 4)}`;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
export const compact = (number) => COMPACT.format(number).replace("K", "k");

export function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

export function age(milliseconds) {
  const minutes = Math.floor((Date.now() - milliseconds) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)} h`;
  return new Date(milliseconds).toLocaleDateString("en", { month: "short", day: "numeric" });
}
