"""Seeing through the programs that run another command."""

from collections.abc import Sequence

from msgspec import Struct

from omni.core.system import program_name
from omni.safety.shell.expansion import Argument
from omni.safety.shell.options import flag_set, parse_options
from omni.safety.shell.paths import matches
from omni.safety.shell.syntax import MAX_DEPTH, TooDeepError

SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ksh", "ash", "mksh", "fish", "csh", "tcsh"})
ELEVATORS = frozenset({"sudo", "doas", "su", "pkexec", "run0", "runuser"})
# Each with the flags that take a value.
WRAPPERS = {
    "sudo": flag_set("ughpCDRrtTU", "user group host prompt close-from chdir chroot role type command-timeout"),
    "doas": flag_set("uC"),
    "pkexec": flag_set("", "user"),
    "run0": flag_set("ugD", "user group chdir"),
    "env": flag_set("uCSPa", "unset chdir split-string argv0"),
    "exec": flag_set("a"),
    "nice": flag_set("n", "adjustment"),
    "ionice": flag_set("cn", "class classdata"),
    "time": flag_set("fo", "format output"),
    "timeout": flag_set("sk", "signal kill-after"),
    "stdbuf": flag_set("ioe", "input output error"),
    "watch": flag_set("n", "interval"),
    "flock": flag_set("wE", "timeout"),
    "strace": flag_set("eops"),
    "xargs": flag_set("adEILnPsJ", "arg-file delimiter max-args max-procs max-chars"),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "toybox", "coproc"), flag_set()),
    **dict.fromkeys(("chroot", "taskset", "chrt", "caffeinate", "unbuffer", "fakeroot"), flag_set()),
}
_WITH_OPERAND = frozenset({"timeout", "flock", "chroot", "taskset", "chrt"})  # one comes before the command
_SHELL_VALUED = flag_set("oO", "rcfile init-file")


class Invocation(Struct):
    """The command that runs in the end."""

    program: str = ""  # lower case, without its folder
    arguments: list[Argument] = []
    wrappers: list[str] = []
    wrapper_values: list[str] = []
    folders: list[str] = []  # where its wrappers move to
    scripts: list[str] = []  # shell code that it is handed
    script_arguments: list[str] = []  # from $0 on
    runs_input: bool = False  # it takes shell code from its input or from a file


def _program_name(word: Argument) -> str:
    name = program_name(word)
    return "rm" if word.is_glob and matches("rm", name) else name


def _as_arguments(words: Sequence[str]) -> list[Argument]:
    return [word if isinstance(word, Argument) else Argument(word) for word in words]


def unwrap(words: Sequence[str]) -> Invocation:
    call = Invocation()
    while words:
        first, *call.arguments = _as_arguments(words)
        call.program = _program_name(first)
        if call.program not in WRAPPERS:
            _find_scripts(call)
            break
        if len(call.wrappers) >= MAX_DEPTH:
            raise TooDeepError
        words = _strip_wrapper(call)
    return call


def _strip_wrapper(call: Invocation) -> list[str]:
    wrapper = call.program
    call.wrappers.append(wrapper)
    options = parse_options(call.arguments, WRAPPERS[wrapper], stop_at_operand=True)
    call.wrapper_values += options.values("-a", "--arg-file", "-o", "--output")
    call.folders += options.values("-C" if wrapper == "env" else "-D", "--chdir")
    rest = options.operands[wrapper in _WITH_OPERAND :]
    start = next((index for index, word in enumerate(rest) if "=" not in word and word != "-"), len(rest))
    rest = rest[start:]
    if wrapper == "command" and options.has("-v", "-V"):
        return []
    if wrapper == "env" and (split := options.values("-S", "--split-string")):
        return ["eval", *split, *rest]
    if wrapper == "watch" or (wrapper == "flock" and rest[:1] == ["-c"]):
        return ["eval", *rest[wrapper == "flock" :]]
    return rest or ["sh"] * (wrapper in ELEVATORS)


def _find_scripts(call: Invocation) -> None:
    if call.program == "eval":
        call.scripts = [" ".join(word for word in call.arguments if word != "--")]
    elif call.program == "trap":
        call.scripts = [str(word) for word in call.arguments if word != "--"][:1]
    elif call.program in ("su", "runuser", "script"):
        call.scripts = parse_options(call.arguments, flag_set("c", "command")).values("-c", "--command")
        call.runs_input = not call.scripts
    elif call.program in ("source", "."):
        call.runs_input = True
    elif call.program in SHELLS:
        words = [f"-{word[1:]}" if word.startswith("+") else word for word in call.arguments]
        options = parse_options(words, _SHELL_VALUED, stop_at_operand=True)
        if options.has("-c"):
            call.scripts, call.script_arguments = options.operands[:1], options.operands[1:]
        else:
            call.runs_input = True
