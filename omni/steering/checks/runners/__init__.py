"""Parsers for what test runners print."""

from collections.abc import Callable, Iterable

from omni.core.checks import Failure
from omni.steering.checks.runners import compiled, javascript, node, python
from omni.steering.checks.runners.report import Report

_Parser = Callable[[Report], Iterable[Failure]]

# One command may run several of these, so each gets its turn.
RUNNERS: tuple[_Parser, ...] = (
    python.parse_unittest,
    python.parse_pytest,
    node.parse_tap,
    node.parse_spec,
    javascript.parse_jest,
    javascript.parse_vitest,
    javascript.parse_mocha,
    compiled.parse_go,
    compiled.parse_cargo,
)
# Runners print stacks too, so these are tried only when no runner found anything.
SCRIPTS: tuple[_Parser, ...] = (python.parse_script, node.parse_script)
