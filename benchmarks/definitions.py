"""Times the subcommands that read a user's own files, and completing a path, at a usual size and at ten times that."""

import json
import time
from collections.abc import Callable
from statistics import median

from rig import Rig, new_parser, print_conditions, print_table, temporary_rig

from omni.session.completion import Completer

SCALES = (1, 10)


def protocol(steps: int) -> str:
    """A chain of steps that need no model."""
    chain = [
        {
            "id": f"s{n}",
            "title": "Step",
            "intent": "Go on.",
            "applies": ["k"],
            "x-model": "none",
            "needs": [f"p{n}"],
            "yields": [f"p{n + 1}"],
        }
        for n in range(steps)
    ]
    contract = {"precondition": ["p0"], "postcondition": [f"p{steps}"]}
    own = {"spec": "1", "intent": "Chain.", "contract": contract, "steps": chain}
    return f"---\n{json.dumps({'name': 'chain', 'description': 'A chain.', 'protocol': own})}\n---\n"


def furnish(rig: Rig, scale: int) -> None:
    files = {"protocols/chain/PROTOCOL.md": protocol(10 * scale)}
    for n in range(20 * scale):
        files[f"agents/a{n}/AGENT.md"] = f"---\ndescription: Agent {n}.\ntools: [read_file, grep]\n---\nRead.\n"
        files[f"skills/k{n}/SKILL.md"] = f"---\ndescription: Skill {n}.\n---\nKnow.\n"
    for name, text in files.items():
        (path := rig.root / ".omni" / name).parent.mkdir(parents=True)
        path.write_text(text)


def completing(rig: Rig) -> dict[str, Callable[[], float]]:
    def timed(completer: Completer) -> float:
        started = time.perf_counter()
        assert completer.paths("@pack4mod21")
        return (time.perf_counter() - started) * 1000

    warm = Completer(rig.project, list)
    return {
        "Completing `@`: the first key": lambda: timed(Completer(rig.project, list)),
        "Completing `@`: a later key": lambda: timed(warm),
    }


def main() -> None:
    args = new_parser(__doc__).parse_args()
    rows: dict[str, list[str]] = {}
    for scale in SCALES:
        with temporary_rig(args.omni, 2000 * scale) as rig:
            furnish(rig, scale)
            model = ["--model", "mock:echo"]
            commands = {
                "-p": ["-p", "hi", *model],
                "agents": ["agents"],
                "doctor": ["doctor", *model],
                "probe": ["probe", *model],
                "trust": ["trust"],
                "mcp list": ["mcp", "list"],
                "permissions explain": ["permissions", "explain", "--", " && ".join(["git log | head"] * 5 * scale)],
                "protocol list": ["protocol", "list"],
                "protocol validate": ["protocol", "validate", "chain"],
                "protocol view": ["protocol", "view", "chain"],
                "protocol run": ["protocol", "run", "chain", "text", *model],
                "completions": ["completions", "bash"],
            }
            jobs = {
                f"`omni {name}`": lambda words=words, rig=rig: rig.run(*words).ms for name, words in commands.items()
            }
            for name, job in (jobs | completing(rig)).items():
                times = [job() for _ in range(args.runs + 1)][1:]
                rows.setdefault(name, []).append(f"{median(times):,.0f}")
    print_conditions(args.runs)
    print("The usual size is 20 agents, 20 skills, a protocol of 10 steps, a line of 10 commands and 2,000 files.")
    print_table(["ms", "Usual", "Ten times"], [[name, *times] for name, times in rows.items()])


if __name__ == "__main__":
    main()
