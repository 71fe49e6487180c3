// A unified diff as numbered, coloured rows.

import { make } from "./dom.js";
import { revealed } from "./text.js";

const KINDS = { "+": "added", "-": "removed", " ": "same" };

export const looksLikeDiff = (text) => /^--- .*\n\+\+\+ .*\n@@ /m.test(text);

/** Only the first header can be left out, where the file is named nearby. Every other line gets a row. */
export function diffRows(diff, { isNamed }) {
  const lines = diff.replace(/\n$/, "").split("\n");
  const rows = [];
  let [before, after, left] = [0, 0, 0];
  for (const text of lines.slice(isNamed && /^--- .*\n\+\+\+ /.test(diff) ? 2 : 0)) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
    const kind = (left > 0 && KINDS[text[0]]) || "meta";
    if (hunk) [before, after, left] = [+hunk[1], +hunk[3], +(hunk[2] ?? 1) + +(hunk[4] ?? 1)];
    if (hunk && !rows.length) continue;
    rows.push({ kind, text, number: { meta: "", removed: before }[kind] ?? after });
    if (kind === "same" || kind === "removed") [before, left] = [before + 1, left - 1];
    if (kind === "same" || kind === "added") [after, left] = [after + 1, left - 1];
  }
  return rows;
}

export function diffView(rows) {
  const view = make("div.diff");
  for (const { kind, text, number } of rows) {
    const line = make(`div.${kind}`, make("span", revealed(text)));
    line.dataset.number = number;
    view.append(line);
  }
  return view;
}
