"""A few of the kills of `benchmarks/crashes.py`."""

import sys
from pathlib import Path

from benchmarks.crashes import crash


def test_a_kill_loses_nothing():
    found = crash(str(Path(sys.executable).with_name("omni")), kills=2, seed=4, tasks={"-p WORK": 1})
    # A kill between making a draft and renaming it leaves the draft, and no test can choose that moment.
    assert found and not [one for one in found if one.startswith("FAULT") and "stray" not in one]
