import os
import subprocess
from pathlib import PureWindowsPath

import pytest

from omni.core import windows_rules as rules

PROJECT = "C:/Users/me/app"


@pytest.mark.parametrize(
    "name",
    [
        *(".env", ".env.", ".env ", ".env. .", ".env:stream", ".env::$DATA", r"C:\Users\me\app\.env"),
        *("c:/Users/me/app/.env", "/c/Users/me/app/.env", "/C:/Users/me/app/.env", r"\\?\C:\Users\me\app\.env"),
        *("/cygdrive/c/Users/me/app/.env", "/proc/cygdrive/c/Users/me/app/.env", "/tmp/../c/Users/me./app/.env"),
        *("///c/Users/me/app/.env", r"\\.\c:\Users\me\app\.env", r"\??\C:\Users\me\app\.env"),
    ],
)
def test_every_spelling_of_a_file_comes_to_one(name):
    assert rules.joined(PROJECT, name) == f"{PROJECT}/.env"


@pytest.mark.parametrize(
    ("name", "path"),
    [
        (r"..\other", f"{PROJECT}/../other"),
        (".. /other", f"{PROJECT}/../other"),
        (r".git::$INDEX_ALLOCATION\config", f"{PROJECT}/.git/config"),
        ("./...", f"{PROJECT}/./..."),
        ("/d", "D:/"),
        ("/", "/"),
        ("/dev/sda", "/dev/sda"),
        (r"\\?\UNC\host\share\a", "//host/share/a"),
        ("C:../Users/me/app/a", "C:/?/a"),
    ],
)
def test_where_a_name_leads(name, path):
    assert rules.joined(PROJECT, name) == path
    assert rules.joined(PROJECT, path) == path


@pytest.mark.parametrize(
    "name",
    ["nul", "NUL", "nul.txt", "nul .txt", "con:", r"src\aux.c", "prn/a", "COM1", "lpt¹", "CONOUT$", r"\\.\pipe\a"],
)
def test_a_device_name_is_refused(name):
    assert rules.is_reserved(name)
    assert "device" in rules.name_fault(name, PROJECT)


@pytest.mark.parametrize(
    "name", ["null", "console.py", "com10", "a.nul", r"\\?\C:\a", "/c/Users", r"D:\a", "../a", "."]
)
def test_an_ordinary_name_is_not(name):
    assert not rules.is_reserved(name)
    assert not rules.name_fault(name, PROJECT)


@pytest.mark.parametrize("name", ["a.txt:hidden", "C:a", "a?", "a|b", "/tmp/a", r"\\host\share\a"])
def test_a_name_that_is_no_plain_file_here_is_refused(name):
    assert rules.name_fault(name, PROJECT)


def test_only_drives_and_the_projects_own_share_are_looked_at():
    assert rules.is_local("D:/a", PROJECT)
    assert rules.is_local("//HOST/share/b", "//host/share/app")
    assert not any(rules.is_local(path, "//host/share/app") for path in ("//host/sha", "//other/share/app", "/etc"))


@pytest.mark.parametrize("name", ["/c/Users/you", "/d/work", r"\\host\share\a", "/proc/registry", "/home/me", "D:a"])
def test_whatever_may_be_somebodys_own_is_guarded(name):
    path = PureWindowsPath(rules.joined(PROJECT, name))
    assert rules.is_personal(path)
    assert not path.is_relative_to(PROJECT)


@pytest.mark.parametrize("word", ["rm", "RM.EXE", "rm.exe.", r"C:\Git\usr\bin\rm.exe", "/usr/bin/rm"])
def test_a_program_is_known_by_any_name(word):
    assert rules.program_name(word) == "rm"


def test_a_program_is_never_sought_in_the_current_folder():
    def places(name):
        return [place.as_posix() for place in rules.program_places(name, r'.;;bin;"C:\a b"', ".EXE;.CMD")]

    assert places("npx") == ["C:/a b/npx.exe", "C:/a b/npx.cmd"]
    assert places("rg.exe") == ["C:/a b/rg.exe"]
    assert places(r"D:\x\rg") == ["D:/x/rg.exe", "D:/x/rg.cmd"]


def test_git_bash_is_sought_and_never_that_of_wsl():
    environment = {
        "OMNI_BASH": r"C:\Windows\System32\bash.exe",
        "PATH": r"C:\Windows\System32;C:\Users\me\AppData\Local\Microsoft\WindowsApps;bin;D:\Git\cmd;E:\G\usr\bin",
        "PROGRAMFILES": r"C:\Program Files",
    }
    found = [place.as_posix() for place in rules.bash_places(environment)]
    assert found == ["D:/Git/bin/bash.exe", "E:/G/bin/bash.exe", "C:/Program Files/Git/bin/bash.exe"]
    assert next(rules.bash_places(environment | {"OMNI_BASH": "F:/bash.exe"})).as_posix() == "F:/bash.exe"


@pytest.mark.skipif(os.name == "nt", reason="the bash on PATH may be WSL's")
def test_a_command_reaches_bash_unchanged():
    command = "printf '%s|' 'a\\\\b' \"c d\" ${OMNI_COMMAND-gone}\nexit 3"
    argv, environment = rules.bash_call("bash", command, os.environ)
    done = subprocess.run(argv, env=environment, capture_output=True)
    assert (done.stdout, done.returncode) == (b"a\\\\b|c d|gone|", 3)
