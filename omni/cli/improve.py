"""`omni improve`."""

import argparse

from omni.cli import SUBCOMMANDS
from omni.cli.benching import add_bench_flags, bench_for, run_stoppably, tasks_for, tell
from omni.cli.flags import options_from, positive
from omni.core.errors import UsageError
from omni.core.text import encodable, printable
from omni.improve import history
from omni.improve.loop import Improver
from omni.improve.trials import Budget, Spent
from omni.session.setup import Setup, load_setup
from omni.store.journal import Journal

USUAL_SECONDS = 3600
_WORDS = {None: (0,), "history": (0,), "rollback": (0,), "explain": (1,), "quarantine": (1, 2)}


def main(arguments: list[str]) -> int:
    usage = "omni improve [OPTIONS]\n       omni improve history | explain ID | rollback | quarantine ID [REASON]"
    parser = argparse.ArgumentParser(prog="omni improve", usage=usage, description=SUBCOMMANDS["improve"])
    parser.add_argument("verb", nargs="?", choices=[verb for verb in _WORDS if verb], help="with none, it runs trials")
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--generations", metavar="N", type=positive(int), default=3, help="of candidates (default 3)")
    add_bench_flags(parser)
    namespace = parser.parse_intermixed_args(arguments)
    if len(namespace.words) not in _WORDS[namespace.verb]:
        parser.error("explain and quarantine take a policy's id; put a reason in quotes")
    setup = load_setup(options_from(namespace))
    if not namespace.verb:
        return run_stoppably(_improve(setup, namespace))
    print(printable(_from_journal(setup, namespace)))
    return 0


def _from_journal(setup: Setup, namespace: argparse.Namespace) -> str:
    journal, configured = Journal(setup.paths.journal), setup.settings.policy
    labels, name = {one.model for one in journal.entries()}, namespace.model
    model = name and next((label for label in labels if name in (label, label.partition(":")[2])), name)
    fragment, reason = [*map(encodable, namespace.words), "", ""][:2]
    match namespace.verb:
        case "explain":
            return history.explain(journal, model, fragment)
        case "rollback":
            return history.roll_back(journal, model, configured)
        case "quarantine":
            return history.quarantine(journal, model, fragment, reason)
    return history.history(journal, model, configured)


async def _improve(setup: Setup, namespace: argparse.Namespace) -> int:
    if namespace.strategy:
        raise UsageError("A gain must be over the policy in use, so drop --strategy, or set policy.strategy.")
    tasks, budget = tasks_for(setup, namespace), Budget(namespace.max_time or USUAL_SECONDS, namespace.max_cost)
    async with bench_for(setup, None, budget, namespace.task_time) as bench:
        tell(f"Improving {bench.model.label}. Ctrl-C stops, and the same command goes on from there.")
        improver = Improver(bench, await bench.usable(tasks))
        try:
            await improver.run(namespace.generations)
        except Spent as spent:
            tell(f"{spent} The same command goes on from here.")
            return 3
        finally:
            promoted = [one for one in improver.verdicts if one.verdict == "promoted"]
            ending = f"{bench.model.label} now runs under {promoted[0].id}." if promoted else "Nothing was promoted."
            print(printable("\n".join([*map(history.explained, improver.verdicts), ending])))
    return 0
