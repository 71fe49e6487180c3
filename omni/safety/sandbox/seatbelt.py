"""Confinement by macOS's Seatbelt."""

import os
import subprocess
from pathlib import Path

from omni.core.system import Launch
from omni.safety.sandbox.rules import Confinement, needed

PROGRAM = "/usr/bin/sandbox-exec"
# A later line overrides an earlier one. The services that are denied would act for a command outside the sandbox.
_BASE = """(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (subpath "/dev/fd"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
(deny network-outbound (remote unix-socket))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))"""
_CLOSED_NETWORK = """(deny network-outbound)
(allow network-outbound (remote ip "localhost:*"))"""
_RULES = {
    "hide": "(deny file-read-data file-write* {0})",
    "read": "(allow file-read-data {0}) (deny file-write* {0})",
    "write": "(allow file-read-data file-write* {0})",
}


class Seatbelt:
    name = "Seatbelt"
    guards_inside = True

    def __init__(self) -> None:
        """Raises `OSError` unless this system takes every kind of line that a profile is made of."""
        words = profile(Confinement({Path("/private/tmp"): "write", Path("/Users"): "hide"}, Path("/"), {}, False))
        trial = subprocess.run([*words, "/usr/bin/true"], capture_output=True, cwd="/", check=False)
        if trial.returncode:
            raise OSError(trial.stderr.decode(errors="replace").strip())

    def launch(self, confinement: Confinement) -> Launch:
        return Launch(confinement.environment, profile(confinement))

    def close(self) -> None:
        """It keeps nothing between commands."""


def profile(confinement: Confinement) -> list[str]:
    """Paths go in as parameters, so that no name can be read as part of the profile."""
    lines, parameters = [_BASE, "" if confinement.network else _CLOSED_NETWORK], []
    for number, (path, access) in enumerate(needed(confinement.rules)):
        lines.append(_RULES[access].format(f'(subpath (param "P{number}"))'))
        parameters.append(f"-DP{number}={os.path.realpath(path)}")
    return [PROGRAM, "-p", "\n".join(lines), *parameters, "--"]
