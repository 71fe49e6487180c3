"""The installers, run against a stand-in for uv so that nothing is downloaded, and the texts that ship."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from omni.providers.rows import ROWS
from omni.tools import BUILT_IN

ROOT = Path(__file__).resolve().parent.parent
PWSH = shutil.which("pwsh")
needs_powershell = pytest.mark.skipif(not PWSH, reason="PowerShell is not installed")
UTILITIES = "cat chmod dirname grep ln mkdir mktemp mv readlink rm rmdir sed tail"
FAKE_UV = r"""
for last; do :; done
case $1 in
    venv) mkdir "$last/bin"; ln -s "${0%/*}/python3" "$last/bin/python" ;;
    pip)
        echo "$last" >>"$HOME/requested"
        case $* in *"--requirement packages.txt"*) cat packages.txt >>"$HOME/requested" ;; esac
        case $last in *${REFUSE:-nothing-at-all}*) echo "no such wheel" >&2; exit 1 ;; esac
        while [ "$1" != --python ]; do shift; done
        printf '#!/bin/sh\n%s\n' "${PROGRAM:-echo omni 1}" >"${2%/*}/omni"
        chmod +x "${2%/*}/omni"
        ;;
    *) exit 1 ;;
esac
"""


class Machine:
    """A home with an awkward name, and a PATH that holds only what the installer may count on."""

    def __init__(self, folder):
        self.home, self.programs = folder / "Ann O'Neil $HOME", folder / "programs"
        self.state = self.home / ".omni"
        self.omni = self.state / "bin" / "omni"
        self.home.mkdir()
        self.programs.mkdir()
        for name in UTILITIES.split():
            (self.programs / name).symlink_to(shutil.which(name))
        self.add_program("python3", f'exec "{sys.executable}" "$@"')
        self.add_program("uv", FAKE_UV)

    def add_program(self, name, script):
        (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.programs / name).chmod(0o755)

    def run(self, *command, piped="", **variables):
        environment = {"HOME": str(self.home), "PATH": str(self.programs), **variables}
        return subprocess.run(command, input=piped, env=environment, cwd=self.home, capture_output=True, text=True)

    def sh(self, *arguments, **variables):
        return self.run("/bin/sh", *arguments, **variables)

    def install_ps1(self, *arguments, code=0, **variables):
        finished = self.run(PWSH, "-NoProfile", "-File", ROOT / "install.ps1", *arguments, **variables)
        assert finished.returncode == code, finished.stderr
        return finished.stdout + finished.stderr

    def install(self, *arguments, code=0, **variables):
        finished = self.sh(ROOT / "install.sh", *arguments, **variables)
        assert finished.returncode == code, finished.stderr
        return finished.stdout + finished.stderr

    def version(self):
        return self.sh(self.omni).stdout.strip()

    def requested(self):
        return (self.home / "requested").read_text().splitlines()

    def wired(self):
        files = (path for path in self.home.rglob("*") if path.is_file())
        return {str(path.relative_to(self.home)) for path in files if b"Omni installer" in path.read_bytes()}


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_installs_its_own_checkout_into_a_private_folder(machine):
    machine.install()
    assert machine.version() == "omni 1"
    assert machine.state.stat().st_mode & 0o777 == 0o700
    assert machine.requested() == [f"omni-harness[ripgrep] @ {ROOT.as_uri()}"]


def test_goes_on_without_ripgrep(machine):
    assert "works without it" in machine.install(REFUSE="[[]ripgrep]")
    assert machine.version() == "omni 1"


def test_path_is_wired_once(machine):
    (machine.home / ".profile").write_text("EDITOR=vi")
    machine.install()
    machine.install()
    assert len((machine.home / ".profile").read_text().splitlines()) == 2
    shown = machine.sh("-c", '. ./.profile; . ./.profile; echo "$EDITOR $PATH"').stdout
    assert shown == f"vi {machine.omni.parent}:{machine.programs}\n"


@pytest.mark.parametrize(
    ("shell", "file"), [("bash", ".bashrc"), ("zsh", ".zshrc"), ("fish", ".config/fish/conf.d/omni.fish")]
)
def test_wires_and_unwires_the_users_shell(machine, shell, file):
    machine.install(SHELL=f"/bin/{shell}")
    assert machine.wired() == {".profile", file}
    machine.install("--uninstall")
    assert not machine.wired()


def test_path_can_be_left_alone(machine):
    machine.install("--no-modify-path", SHELL="/bin/bash")
    assert not machine.wired()


def test_a_start_up_file_that_cannot_be_written_is_only_a_warning(machine):
    (machine.home / ".profile").mkdir()
    assert "to PATH yourself" in machine.install()


def test_upgrade_keeps_only_the_last_venv_beside_the_new(machine):
    for number in (1, 2, 3):
        machine.install(PROGRAM=f"echo omni {number}")
    assert machine.version() == "omni 3"
    assert {machine.sh(one).stdout for one in machine.state.glob("venvs/*/bin/omni")} == {"omni 2\n", "omni 3\n"}


@pytest.mark.parametrize("fault", [{"REFUSE": "omni-harness"}, {"PROGRAM": "exit 1"}])
def test_failed_upgrade_leaves_the_old_install(machine, fault):
    machine.install()
    assert "earlier install is unchanged" in machine.install(code=1, **fault)
    assert machine.version() == "omni 1"
    assert len(list(machine.state.glob("venvs/*"))) == 1


def test_uninstall_keeps_what_is_the_users(machine):
    dotfile, own_lines = machine.home / "dotfile", b"# caf\xe9\n\nalias o=omni\n"
    dotfile.write_bytes(own_lines)
    (machine.home / ".bashrc").symlink_to(dotfile)
    machine.install()
    (machine.state / "config.json").write_text("{}")
    assert "still in" in machine.install("--uninstall")
    assert [path.name for path in machine.state.iterdir()] == ["config.json"]
    assert (machine.home / ".bashrc").is_symlink()
    assert dotfile.read_bytes() == own_lines
    assert "not installed" in machine.install("--uninstall")


def test_uninstall_leaves_another_install_alone(machine):
    machine.install()
    before = (machine.home / ".profile").read_text()
    machine.install(OMNI_HOME="~/other")
    assert (machine.home / "other/bin/omni").exists()
    machine.install("--uninstall", OMNI_HOME="other/")
    assert not (machine.home / "other").exists()
    assert (machine.home / ".profile").read_text() == before


@pytest.mark.parametrize(
    ("source", "url"),
    [
        ("https://localhost/omni.git", "git+https://localhost/omni.git"),
        ("git+https://localhost/omni@v1", "git+https://localhost/omni@v1"),
        ("git@localhost:me/omni.git", "git+ssh://git@localhost/me/omni.git"),
        ("file:///src/omni", "git+file://localhost/src/omni"),
        ("https://localhost/omni.whl", "https://localhost/omni.whl"),
    ],
)
def test_source_may_be_a_url(machine, source, url):
    machine.install(OMNI_SOURCE=source)
    assert machine.requested() == [f"omni-harness[ripgrep] @ {url}"]


def test_never_installs_by_name(machine):
    assert "Set OMNI_SOURCE" in machine.install(code=1, OMNI_SOURCE="omni-harness")
    assert not list(machine.home.iterdir())


def test_passes_over_a_python_that_is_too_old(machine):
    (machine.programs / "python3").rename(machine.programs / "python3.12")
    machine.add_program("python3", "exit 0")
    machine.install()


def test_no_python_names_the_fix(machine):
    (machine.programs / "python3").unlink()
    assert "needs Python 3.11" in machine.install(code=1)
    assert not list(machine.home.iterdir())


def test_no_venv_module_names_the_fix(machine):
    (machine.programs / "uv").unlink()
    machine.add_program("python3", 'case $2 in *ensurepip*) exit 1 ;; *) echo "$0" ;; esac')
    assert "cannot make a venv" in machine.install(code=1)


def test_unwritable_home_names_the_fix(machine):
    machine.state.touch()
    assert "point OMNI_HOME" in machine.install(code=1)


def test_unknown_option_does_nothing(machine):
    assert "--help" in machine.install("--unistall", code=2)
    assert not list(machine.home.iterdir())


def test_upgrade_keeps_the_users_packages(machine):
    machine.install()
    (machine.state / "packages.txt").write_text("my-plugin\n")
    machine.install()
    assert machine.requested()[-1] == "my-plugin"


def test_piped_needs_a_source_even_inside_a_checkout(machine):
    script = (ROOT / "install.sh").read_text()
    shutil.copy(ROOT / "pyproject.toml", machine.home)
    assert "OMNI_SOURCE is not set" in machine.sh(piped=script).stderr
    machine.sh(piped=script, OMNI_SOURCE=str(ROOT))
    assert machine.version() == "omni 1"


def test_a_download_that_is_cut_short_does_nothing(machine):
    script = (ROOT / "install.sh").read_text()
    machine.sh(piped=script[: script.rindex('if "$modify_path"')], OMNI_SOURCE=str(ROOT))
    assert not list(machine.home.iterdir())


@needs_powershell
def test_powershell_installs_upgrades_and_uninstalls(machine):
    assert "works without it" in machine.install_ps1(REFUSE="[[]ripgrep]")
    (machine.state / "packages.txt").write_text("my-plugin\n")
    for number in (2, 3):
        machine.install_ps1("-NoModifyPath", PROGRAM=f"echo omni {number}")
    assert machine.requested()[-2:] == [f"omni-harness[ripgrep] @ {ROOT.as_uri()}", "my-plugin"]
    assert "unchanged" in machine.install_ps1(code=1, PROGRAM="exit 1")
    assert machine.version() == "omni 3"
    assert {machine.sh(one).stdout for one in machine.state.glob("venvs/*/bin/omni")} == {"omni 2\n", "omni 3\n"}
    assert "still in" in machine.install_ps1("-Uninstall")
    assert [path.name for path in machine.state.iterdir()] == ["packages.txt"]


@needs_powershell
def test_powershell_piped_needs_a_source_and_leaves_the_shell_as_it_was(machine):
    attempt = "try { Get-Content -Raw $env:SCRIPT | Invoke-Expression } catch { $_.Exception.Message }"
    command = f"{attempt}; $env:OMNI_SOURCE = 'git@localhost:me/omni.git'; {attempt}; $ErrorActionPreference"
    shown = machine.run(PWSH, "-NoProfile", "-Command", command, SCRIPT=str(ROOT / "install.ps1")).stdout
    assert "OMNI_SOURCE is not set" in shown
    assert shown.endswith("Continue\n")
    assert machine.requested() == ["omni-harness[ripgrep] @ git+ssh://git@localhost/me/omni.git"]


@needs_powershell
def test_powershell_never_installs_by_name(machine):
    assert "OMNI_SOURCE" in machine.install_ps1(code=1, OMNI_SOURCE="omni-harness")
    assert not machine.state.exists()


def test_install_ps1_is_ascii_for_windows_powershell():
    assert (ROOT / "install.ps1").read_bytes().isascii()


def test_env_example_names_every_variable_and_sets_none(nodes):
    text = (ROOT / ".env.example").read_text()
    strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    own = {one for one in strings if re.fullmatch("OMNI_[A-Z_]+", one)} - {"OMNI_COMMAND"}  # which Omni itself sets
    providers = {name for row in ROWS.values() for name in (*row.key_variables, *row.url_variables)}
    assert (own | providers) - set(re.findall(r"\w+", text)) == set()
    assert all(line.startswith("#") for line in text.splitlines() if line)


def test_the_dependencies_are_what_is_imported(nodes):
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", one)[0] for one in requirements}
    modules = {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    modules = {one.partition(".")[0] for one in modules} - sys.stdlib_module_names - {"omni"}
    owners = packages_distributions()
    imported = {owners.get(one, [one])[0].lower().replace("_", "-") for one in modules}
    loaded_by_name = {"litellm", "tree-sitter-javascript", "tree-sitter-python", "tree-sitter-typescript"}
    assert declared == imported | loaded_by_name | {"websockets"}  # the protocol that uvicorn is told to use


def test_pins_name_no_registry():
    assert "://" not in (ROOT / "requirements-dev.txt").read_text()


@pytest.fixture(scope="module")
def sections():
    pages = {page.stem: page.read_text("utf-8") for page in (ROOT / "prompts").glob("*.md")}
    return {f"{page}/{name}" for page, text in pages.items() for name in re.findall(r"^## (\S+)$", text, re.MULTILINE)}


@pytest.fixture(scope="module")
def nodes():
    return [node for path in (ROOT / "omni").rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]


def prompt_keys(nodes):
    return [node.args[0] for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "prompt"]


def test_every_prompt_key_has_its_section(nodes, sections):
    keys = {key.value for key in prompt_keys(nodes) if isinstance(key, ast.Constant)}
    assert keys
    assert keys - sections == set()


def test_every_section_is_used(nodes, sections):
    """For a key such as f"calls/{section}", the section's name must at least be a string or a tool somewhere."""
    strings = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    starts = [key.values[0] for key in prompt_keys(nodes) if isinstance(key, ast.JoinedStr)]
    prefixes = {start.value for start in starts if isinstance(start, ast.Constant)}
    built = {prefix + name for prefix in prefixes for name in strings | BUILT_IN.keys()}
    assert sections - strings - built == set()
