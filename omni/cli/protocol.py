"""`omni protocol`."""

import argparse
import asyncio
import os
import sys
from functools import partial
from pathlib import Path

from omni.cli import SUBCOMMANDS
from omni.cli.flags import add_resume_flags, add_run_flags, options_from
from omni.core import events as ev
from omni.core.commands import RunProtocol
from omni.core.errors import ConfigError, StorageError, UsageError
from omni.core.text import columns, count, one_line, printable, revealed
from omni.definitions.finding import protocol_source
from omni.protocols.mermaid import NO_RUN, activity_view, state_view
from omni.protocols.model import Fault, Protocol
from omni.protocols.progress import Progress, replayed
from omni.protocols.reading import read_protocol, valid_protocol
from omni.session.library import library_of
from omni.session.setup import Setup, load_setup
from omni.workspace.textfile import TextFile

_FILE = "a PROTOCOL.md, its folder, or a protocol's name"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="omni protocol", description=SUBCOMMANDS["protocol"])
    parser.set_defaults(act=_list)
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="list the protocols and their inputs (the default)")
    validate = actions.add_parser("validate", help="report every fault, with its line, rule and fix")
    validate.add_argument("files", metavar="FILE", nargs="+", help=_FILE)
    validate.set_defaults(act=_validate)
    view = actions.add_parser("view", help="print a Mermaid diagram")
    view.add_argument("file", metavar="FILE", nargs="?", help=_FILE)
    view.add_argument("--state", action="store_true", help="the state view, with every step pending")
    view.add_argument("--run", metavar="ID", help="the state view of a conversation's latest run; ID may be `last`")
    view.set_defaults(act=_view)
    for one in (listing, validate, view):
        one.add_argument("--trust-project", action="store_true", help="include this project's protocols")
    run = actions.add_parser("run", help="run one; with --continue or --resume and no input, go on with a run")
    run.add_argument("name", metavar="NAME")
    run.add_argument("inputs", metavar="INPUT", nargs="*", help="TEXT or NAME=TEXT; TEXT may be @FILE, or - for stdin")
    run.add_argument("--input", dest="named", metavar="NAME=TEXT", action="append", default=[], help="the same")
    run.add_argument("--json", action="store_true", help="print each event as a line of JSON")
    add_resume_flags(run)
    add_run_flags(run)
    run.set_defaults(act=_run)
    return parser


def main(arguments: list[str]) -> int:
    parser = _parser()
    args, rest = parser.parse_known_args(arguments)
    if rest and (args.act is not _run or any(word.startswith("--") for word in rest)):
        parser.error(f"cannot use {' '.join(rest)}")
    args.rest = rest  # inputs that come after a flag
    code: int = args.act(args)
    return code


def _setup(args: argparse.Namespace) -> Setup:
    setup = load_setup(options_from(args))
    for warning in setup.warnings:
        print(revealed(warning), file=sys.stderr)
    return setup


def _list(args: argparse.Namespace) -> int:
    library = library_of(_setup(args))
    rows: list[tuple[str, ...]] = []
    for file in sorted(library.protocols.values(), key=lambda one: ("project", "user", "shipped").index(one.origin)):
        if protocol := read_protocol(file.body).protocol:
            contract = protocol.contract
            needed = {*contract.required} - contract.defaults.keys()
            inputs = " ".join(name if name in needed else f"[{name}]" for name in contract.inputs)
            rows.append((file.name, file.origin, one_line(inputs, 50), one_line(protocol.intent, 140)))
        else:
            rows.append((file.name, file.origin, "", f"Not valid: see `omni protocol validate {file.name}`"))
    print(revealed("\n".join([columns(rows), *(f"Not loaded: {fault}" for fault in library.faults)])))
    return 0


def _text_of(wanted: str, args: argparse.Namespace) -> tuple[str, Path]:
    is_name = not os.path.isfile(wanted) and os.path.basename(wanted) == wanted
    if is_name and (file := library_of(_setup(args)).protocols.get(wanted.lower())):
        return file.body, file.path
    if not os.path.exists(wanted):
        raise ConfigError(f"There is no file or protocol {wanted}. `omni protocol list` lists the protocols.")
    if (source := protocol_source(wanted)).problem:
        raise ConfigError(f"{source.path}: {source.problem}")
    return source.text, source.path


def _validate(args: argparse.Namespace) -> int:
    code = 0
    for wanted in args.files:
        text, path = _text_of(wanted, args)
        reading = read_protocol(text)
        faults = list(reading.faults)
        try:
            if reading.protocol:
                activity_view(reading.protocol)
        except ConfigError as error:
            faults.append(Fault(1, "warning", str(error)))
        errors = sum(fault.rule != "warning" for fault in faults)
        lines = [f"{path}:{fault.line}: {fault.rule}: {fault.problem}" for fault in faults]
        print(revealed("\n".join([*lines, f"{path} has {count(errors, 'fault')}." if errors else f"{path} is valid."])))
        code |= bool(errors)
    return code


def _view(args: argparse.Namespace) -> int:
    if args.run:
        print(printable(_run_view(args)))
        return 0
    if not args.file:
        raise UsageError("Name a protocol or its file, or a conversation with --run ID.")
    protocol = valid_protocol(*_text_of(args.file, args))
    print(
        printable(
            state_view(protocol, NO_RUN, Progress(protocol, {}).rows()) if args.state else activity_view(protocol)
        )
    )
    return 0


def _run_view(args: argparse.Namespace) -> str:
    from omni.improve.traces.finding import find_trace
    from omni.store.trace import read_trace

    path = find_trace(_setup(args), args.run)
    events = [record.event for record in read_trace(path).records]
    name = valid_protocol(*_text_of(args.file, args)).name if args.file else None
    starts = {n: one for n, one in enumerate(events) if isinstance(one, ev.ProtocolStart)}
    if not (firsts := [n for n, one in starts.items() if not one.resumes and name in (None, one.name)]):
        raise StorageError(
            f"{path.stem} has no run of {name or 'a protocol'}. `omni sessions` lists the conversations."
        )
    end = next((n for n, one in starts.items() if n > firsts[-1] and not one.resumes), len(events))
    protocol = valid_protocol(starts[max(n for n in starts if n < end)].text, path)
    return state_view(protocol, f"run in {path.stem}", replayed(events[firsts[-1] : end], protocol).rows())


def _run(args: argparse.Namespace) -> int:
    from omni.cli.chat import converse, with_trust_offered
    from omni.surfaces.plain.repl import run_errand
    from omni.surfaces.plain.task import run_task

    attended = not args.json and all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))
    setup = load_setup(options_from(args))
    setup = with_trust_offered(setup) if attended else setup
    library = library_of(setup)
    if not (file := library.protocols.get(args.name.lower())):
        known = f"There is no protocol {args.name!r}. There are: {', '.join(library.protocols)}."
        raise UsageError("\n".join([known, *setup.warnings, *map(str, library.faults)]))
    protocol = valid_protocol(file.body, file.path)
    inputs = _inputs(args, protocol)
    resumes = not inputs and (args.continue_last or args.resume is not None)
    order = RunProtocol(file.name, inputs=inputs, resume=resumes)
    surface = partial(run_errand, job=order) if attended else partial(run_task, task=order, as_json=args.json)
    return asyncio.run(converse(setup, surface, attended))


def _inputs(args: argparse.Namespace, protocol: Protocol) -> dict[str, str]:
    from omni.protocols.inputs import main_input
    from omni.surfaces.plain.task import piped_text

    known, main, given, bare = protocol.contract.inputs, main_input(protocol), {}, []
    for word in (*args.inputs, *args.rest, *args.named):
        name, equals, value = word.partition("=")
        if not (equals and (name in known or word in args.named)):
            bare.append(word)
        elif name in given:
            raise UsageError(f"The input `{name}` is given twice. Keep one.")
        else:
            given[name] = value
    if bare and (main in given or not known):
        raise UsageError(f"Name the input that {bare[0]!r} is for. There are: {', '.join(known) or 'none'}.")
    given |= {main: " ".join(bare)} if bare else {}
    inputs = {name: piped_text(patient=True) if value == "-" else _value(value) for name, value in given.items()}
    if known and "-" not in given.values() and (piped := piped_text(patient=False)):
        name = next((name for name in protocol.contract.required if name not in inputs), main)
        inputs[name] = f"{inputs.get(name, '')}\n\n{piped}".lstrip()
    return inputs


def _value(value: str) -> str:
    """As with `<`, a file that is named on the command line needs no approval."""
    from omni.protocols.inputs import MAX_INPUT_BYTES

    if not value.startswith("@") or (" " in value and not os.path.exists(value[1:])):
        return value
    try:
        with open(os.path.expanduser(value[1:]), "rb") as file:
            data = file.read(2 * MAX_INPUT_BYTES + 4)
        text = TextFile.decode(data).plain
        return text if len(data) > MAX_INPUT_BYTES else text.encode().decode()  # which refuses another encoding
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UsageError(f"Cannot read {value[1:]}: {why}. Name a UTF-8 file, or give the text itself.") from None
