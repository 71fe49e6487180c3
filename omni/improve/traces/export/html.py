"""One page that runs nothing and loads nothing."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape

from omni.core.text import one_line, printable
from omni.improve.traces.recording import Recording
from omni.improve.traces.spending import HEADINGS, spending_rows
from omni.improve.traces.timeline import Entry, entries, facts

_STYLE = """
:root { color-scheme: light dark; --page: #fbfaf8; --card: #f0eeea; --ink: #1f2328; --quiet: #626a73; --rule: #dcd9d3;
  --user: #0b5cad; --tool: #7141b8; --good: #19713a; --bad: #b9252d; --steer: #8a5c00; }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171c; --card: #1e232b; --ink: #e3e7ec; --quiet: #98a2ae; --rule: #323945;
    --user: #79b8ff; --tool: #c4a3ff; --good: #6bd089; --bad: #ff8a85; --steer: #e5bb5c; } }
body { max-width: 60rem; margin: 0 auto; padding: 2rem 1rem 4rem; background: var(--page); color: var(--ink);
  font: 15px/1.55 system-ui, sans-serif; }
h1 { font-size: 1.5rem; overflow-wrap: anywhere; }
h2 { font-size: 1.1rem; margin-top: 2.2rem; padding-bottom: .3rem; border-bottom: 1px solid var(--rule); }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1.2rem; }
dd { margin: 0; overflow-wrap: anywhere; }
dt, th, time, summary { color: var(--quiet); }
.table { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .6rem; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--rule); }
tr > :first-child { text-align: left; padding-left: 0; }
tbody tr:last-child { font-weight: 600; }
.entry { display: grid; grid-template-columns: 3.4rem 5rem minmax(0, 1fr); gap: .6rem; padding: .3rem .5rem;
  align-items: baseline; }
.entry b { color: var(--tone, var(--quiet)); font-size: .85rem; }
time { font-size: .8rem; text-align: right; font-variant-numeric: tabular-nums; }
.entry p, pre { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }
pre, .tool p, summary { font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; }
pre { margin-top: .3rem; padding: .7rem; max-height: 32rem; overflow: auto; background: var(--card);
  border-radius: 6px; }
summary { cursor: pointer; overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.child { margin-left: 2rem; border-left: 2px solid var(--tool); }
.user { --tone: var(--user); background: var(--card); border-radius: 6px; padding-block: .6rem; }
.model { --tone: var(--ink); } .tool { --tone: var(--tool); } .good { --tone: var(--good); }
.bad { --tone: var(--bad); } .steer { --tone: var(--steer); }
@media (max-width: 36rem) { .entry { grid-template-columns: auto 1fr; } .entry div { grid-column: 1 / -1; } }
"""
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
_POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; form-action 'none'"


def as_html(recording: Recording) -> Iterator[str]:
    title = f"Omni conversation {_text(recording.id)}"
    yield '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>\n<dl>"
    yield from (f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in facts(recording))
    yield f'</dl>\n<div class="table"><table><thead>{_row("th", HEADINGS)}</thead><tbody>'
    yield from (_row("td", cells) for cells in spending_rows(recording.records))
    yield "</tbody></table></div>"
    yield from map(_entry, entries(recording))
    yield "</body>\n</html>"


def _entry(entry: Entry) -> str:
    heading = f"<h2>Turn {entry.turn}</h2>\n" if entry.turn else ""
    body = f"<p>{_text(entry.text)}</p>" if entry.text else ""
    if entry.detail:
        summary = one_line(printable(entry.detail), 120)
        body += f"<details><summary>{_text(summary)}</summary><pre>{_text(entry.detail)}</pre></details>"
    classes = f"entry {entry.tone}{' child' * bool(entry.depth)}"
    return f'{heading}<div class="{classes}"><time>{entry.clock}</time><b>{entry.label}</b><div>{body}</div></div>'


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _text(outside: str) -> str:
    return escape(printable(outside))
