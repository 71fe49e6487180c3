"""Statistics as text, within 80 columns."""

from datetime import date, timedelta

from omni.core.text import columns, count, one_line, printable
from omni.session.charts import bar, sparkline
from omni.session.stats import Failure, Stats, Totals

WIDTH, CHARTED_DAYS, SHOWN_FAILURES = 80, 60, 5


def report(stats: Stats) -> str:
    return "\n\n".join(filter(None, [_summary(stats.totals), _table(stats), _by_day(stats), _failures(stats.failures)]))


def _line(text: str, width: int) -> str:
    return one_line(printable(text), width)


def _time(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def _tokens(number: float) -> str:
    return f"{number / 1e6:,.1f}M" if number >= 1e6 else f"{number / 1e3:.1f}k" if number >= 1e3 else f"{number:.0f}"


def _dollars(cost: float) -> str:
    return "-" if not cost else f"${cost:,.2f}" if cost >= 0.1 else f"${cost:.4f}"


def _summary(totals: Totals) -> str:
    lines = [f"{count(totals.turns, 'turn')}, {_time(totals.seconds)}, {_tokens(totals.tokens)} tokens"]
    lines[0] += f", {_dollars(totals.cost)} at known prices." if totals.cost else "."
    if totals.success_rate is not None:
        judged = totals.succeeded + totals.failed
        lines.append(f"{totals.succeeded:,} of the {judged:,} with evidence succeeded ({totals.success_rate:.0%}).")
    if totals.no_evidence:
        lines.append(f"{totals.no_evidence:,} had no evidence either way: no check ran, or the turn was cut short.")
    return "\n".join(lines)


def _table(stats: Stats) -> str:
    rows: list[tuple[str, ...]] = [("", "Turns", "Success, with evidence", "Median", "Tokens", "Cost")]
    for group in stats.groups:
        totals, success = group.totals, "no evidence"
        if (rate := totals.success_rate) is not None:
            success = f"{bar(rate)} {rate:4.0%} of {totals.succeeded + totals.failed:,}"
        median = "-" if totals.median_seconds is None else _time(totals.median_seconds)
        strategy = "  " + (_line(group.strategy, 10) or "unknown")
        rows.append((strategy, f"{totals.turns:,}", success, median, _tokens(totals.tokens), _dollars(totals.cost)))
    header, *lines = columns(rows).split("\n")
    models: dict[str, list[str]] = {}  # a model's name has a line of its own, since it can be long
    for group, line in zip(stats.groups, lines, strict=True):
        models.setdefault(group.model, [_line(group.model, WIDTH) or "unknown"]).append(line)
    return "\n".join([header, *(line for own in models.values() for line in own)])


def _by_day(stats: Stats) -> str:
    last: date = max(stats.days)
    span = min((last - min(stats.days)).days + 1, CHARTED_DAYS)
    if span == 1:
        return ""
    first = last - timedelta(span - 1)
    days = [stats.days.get(first + timedelta(offset)) for offset in range(span)]
    most = max(day.turns for day in days if day)
    return (
        f"By day, {first} to {last}\n"
        f"  Turns    {sparkline([day.turns / most if day else None for day in days])}  ≤{most:,}\n"
        f"  Success  {sparkline([day.success_rate if day else None for day in days])}  0-100%"
    )


def _failures(failures: list[Failure]) -> str:
    lines = []
    for one in failures[:SHOWN_FAILURES]:
        lines.append(f"  {bar(one.turns / failures[0].turns)} {one.turns:>6,}  {_line(one.description, WIDTH - 21)}")
        if example := _line(one.example, WIDTH - 26):
            lines.append(f"{'':21}e.g. {example}")
    return "\n".join(["Commonest failures, by the turns that had them", *lines]) if lines else ""
