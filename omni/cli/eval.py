"""`omni eval`."""

import argparse

import msgspec
from msgspec.structs import replace

from omni.cli import SUBCOMMANDS
from omni.cli.benching import add_bench_flags, bench_for, run_stoppably, tasks_for, tell
from omni.cli.flags import options_from, positive
from omni.core.errors import OmniError, UsageError
from omni.core.text import columns, count, one_line, printable
from omni.improve.judging import fault_in
from omni.improve.report import Scores, report
from omni.improve.tasks import Task
from omni.improve.trials import Budget, Spent
from omni.providers.choice import ModelChooser
from omni.providers.rows import ROWS
from omni.session.setup import Setup, load_setup


def _parser() -> argparse.ArgumentParser:
    usage = "omni eval [OPTIONS]\n       omni eval list | verify\n       omni eval add ID NAME [--turn N]"
    parser = argparse.ArgumentParser(prog="omni eval", usage=usage, description=SUBCOMMANDS["eval"])
    add = parser.add_argument
    add("verb", nargs="?", choices=["list", "verify", "add"], help="list the tasks; test them; make one from a turn")
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("--models", metavar="A,B", help="compare these; 'local' is all that Ollama has")
    add("--limit", metavar="N", type=positive(int), help="only the first N tasks")
    add("--repeats", metavar="N", type=positive(int), default=1, help="of each task, with new seeds")
    add("--fresh", action="store_true", help="run again what has been run before")
    add("--json", action="store_true", help="print every result as JSON")
    add("--turn", metavar="N", type=positive(int), help="for add; by default, the last with a check")
    add_bench_flags(parser)
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    namespace = parser.parse_intermixed_args(arguments)
    if len(namespace.words) != 2 * (namespace.verb == "add"):
        parser.error("add takes a conversation's id and a name for the task, and nothing else takes more words")
    setup = load_setup(options_from(namespace))
    if namespace.verb == "add":
        from omni.improve.recording import add_task
        from omni.improve.traces.finding import find_trace
        from omni.store.trace import read_trace

        records = read_trace(find_trace(setup, namespace.words[0])).records
        print(printable(run_stoppably(add_task(setup, records, namespace.turn, namespace.words[1]))))
        return 0
    tasks = tasks_for(setup, namespace)[: namespace.limit]
    if namespace.verb == "list":
        rows = sorted((one.name, one.kind + ", hidden" * one.hidden, one_line(one.request, 70)) for one in tasks)
        print(printable(columns([*rows])))
        return 0
    if namespace.verb == "verify":
        return run_stoppably(_verify(setup, tasks))
    return _evaluate(setup, tasks, namespace)


async def _verify(setup: Setup, tasks: list[Task]) -> int:
    faults = [f"{task.name}: {fault}" for task in tasks if (fault := await fault_in(setup, task))]
    sound = (
        f"{len(tasks) - len(faults)} of {count(len(tasks), 'task')} fail as given, and pass with any solution given."
    )
    print(printable("\n".join([*faults, sound])))
    return int(bool(faults))


def _evaluate(setup: Setup, tasks: list[Task], namespace: argparse.Namespace) -> int:
    scores: list[Scores] = []
    code = 0
    try:
        run_stoppably(_run_all(setup, tasks, namespace, scores))
    except (OmniError, KeyboardInterrupt) as stop:
        if isinstance(stop, OmniError) and not (isinstance(stop, Spent) or any(one.results for one in scores)):
            raise
        tell(f"{str(stop) or 'Stopped.'} The same command{', without --fresh,' * namespace.fresh} goes on from here.")
        code = 130 if isinstance(stop, KeyboardInterrupt) else 3 if isinstance(stop, Spent) else 1
    print(msgspec.json.encode(scores).decode() if namespace.json else printable(report(scores, tasks)))
    return code


async def _run_all(setup: Setup, tasks: list[Task], namespace: argparse.Namespace, scores: list[Scores]) -> None:
    budget, usable = Budget(namespace.max_time, namespace.max_cost), None
    for model in await _models(setup, namespace.models):
        async with bench_for(setup, model, budget, namespace.task_time) as bench:
            if namespace.fresh:
                bench.forget()
            usable = usable or await bench.usable(tasks)
            policy = bench.session.parts.adapter.policy
            strategy = await bench.strategy(policy)
            scores.append(Scores(bench.model.label, strategy, []))
            trials = [(task, seed) for seed in range(namespace.repeats) for task in usable]
            for number, (task, seed) in enumerate(trials, 1):
                label = f"{bench.model.name} {number}/{len(trials)}"
                scores[-1].results.append(await bench.run(task, replace(policy, strategy=strategy), seed, label))


async def _models(setup: Setup, listed: str | None) -> list[str | None]:
    if listed != "local":
        return [*dict.fromkeys(filter(None, map(str.strip, (listed or "").split(","))))] or [None]
    offers = await ModelChooser(setup.options, setup.environment, setup.settings).offers(ROWS["ollama"])
    if not (local := [label for label, about in offers if "cloud" not in about]):
        raise UsageError("Ollama is not running, or has no chat model.")
    return [*local]
