from pathlib import Path

from omni.safety.sandbox.rules import Confinement
from omni.safety.sandbox.seatbelt import profile


def test_deeper_rules_come_later_and_paths_are_only_parameters():
    project = Path('/Users/ada/a "b") (allow default')
    rules = {project / ".env": "hide", project / ".git": "read", project: "write", project / "src": "write"}
    program, flag, text, *rest = profile(Confinement(rules | {Path("/Users"): "hide"}, project, {}, True))
    assert (program, flag) == ("/usr/bin/sandbox-exec", "-p") and "ada" not in text
    assert rest == ["-DP0=/Users", f"-DP1={project}", f"-DP2={project}/.env", f"-DP3={project}/.git", "--"]
    assert text.split("\n")[-4:] == [
        '(deny file-read-data file-write* (subpath (param "P0")))',
        '(allow file-read-data file-write* (subpath (param "P1")))',
        '(deny file-read-data file-write* (subpath (param "P2")))',
        '(allow file-read-data (subpath (param "P3"))) (deny file-write* (subpath (param "P3")))',
    ]


def test_writes_are_denied_by_default_and_the_network_on_request():
    closed, opened = (profile(Confinement({}, Path("/a"), {}, network))[2] for network in (False, True))
    assert "(deny file-write*)" in opened and closed.count("(") == closed.count(")")
    assert "(deny network-outbound)" in closed and "(deny network-outbound)" not in opened
