"""The verdict on a command line: the strictest of the verdicts on everything that it runs.

Past `MAX_LENGTH` characters a line is not examined, and asks in every mode. Past `MAX_DEPTH` levels of
substitutions, wrappers or nested shells it is denied. Time is linear in its length.
"""

from collections.abc import Sequence

from omni.core.system import is_reserved
from omni.safety.places import Places
from omni.safety.shell.destruction import commands_run_by_find, destruction_by, found_trees, is_device
from omni.safety.shell.expansion import UNKNOWN, Expander, as_argument, is_literal, printed_by
from omni.safety.shell.grammar import has_only_known_syntax
from omni.safety.shell.guards import change_guard, guard_of, naming_guard
from omni.safety.shell.paths import Locator
from omni.safety.shell.readers import Reading, reading_of
from omni.safety.shell.scanner import scan
from omni.safety.shell.syntax import MAX_DEPTH, PIPES, Command, Redirect, TooDeepError, Word, spelling
from omni.safety.shell.verdict import Part, Verdict
from omni.safety.shell.words import printable
from omni.safety.shell.wrappers import Invocation, unwrap

MAX_LENGTH = 100_000
_MAX_NESTED_LENGTH = 4 * MAX_LENGTH  # of all the scripts that one line hands to shells
_MAX_REASON = 300
_UNCONDITIONAL = ("", ";", "\n", "&&", "(")  # after these, nothing further along a `&&` chain runs without this command
_DECLARERS = frozenset({"export", "declare", "local", "readonly", "typeset"})


class _DeniedError(Exception):
    """Carries the reason."""


def judge_command(command: str, places: Places) -> Verdict:
    """For a line that `bash -c` would run in the project."""
    if len(command) > MAX_LENGTH:
        reason = f"it is over {MAX_LENGTH:,} characters long, too long to examine"
        return Verdict("ask", reason, guard=reason)
    line = printable(command)
    judge = _Judge(places)
    try:
        script = scan(line)
        judge.is_flat = script.is_simple
        judge.visit(script.commands, 0)
    except _DeniedError as denial:
        return Verdict("deny", _shown(str(denial)), uses_git=judge.uses_git)
    except TooDeepError:
        return Verdict("deny", "it nests commands too deeply to examine", uses_git=judge.uses_git)
    is_understood = script.is_simple and line == command and has_only_known_syntax(line)
    guard = _shown(judge.guard or judge.limit_reached())
    reason = guard or _shown(judge.reason) or _form_objection(line, script.commands, is_understood=is_understood)
    is_known = not any(UNKNOWN in text for text in (*judge.commands, *(path for _, path in judge.redirects)))
    return Verdict(
        "ask" if reason else "read-only",
        reason or "it only reads the project's files",
        guard,
        tuple(judge.parts) if is_understood else None,
        judge.uses_git,
        tuple(judge.commands),
        tuple(judge.programs),
        tuple(judge.redirects),
        is_understood and is_known and not judge.limit_reached(),
    )


def _shown(reason: str) -> str:
    text = printable(reason.replace(UNKNOWN, "$..."))
    return text if len(text) <= _MAX_REASON else f"{text[: _MAX_REASON // 2]}...{text[-_MAX_REASON // 2 :]}"


def _form_objection(line: str, commands: list[Command], *, is_understood: bool) -> str:
    if not is_understood:
        return "it has a substitution, or syntax that could hide what it runs"
    if not commands:
        return "it holds no command"
    if "\n" in line.strip():
        return "it has several lines"
    return next((f"it uses {one.after}" for one in commands if one.after in ("&", "|&")), "")


class _Judge:
    """Walks the commands in order, and keeps the first reason of each kind."""

    def __init__(self, places: Places) -> None:
        self.reason = self.guard = ""
        self.parts: list[Part] = []
        self.commands: list[str] = []
        self.programs: list[str] = []
        self.redirects: list[tuple[bool, str]] = []
        self.uses_git = False
        self.is_flat = False  # the line has no branch or subshell that could skip or undo a `cd`
        self._locator = Locator(places)
        self._expander = Expander(places.home.as_posix(), places.project.as_posix())
        self._nested_length = 0

    def limit_reached(self) -> str:
        is_unsure = self._locator.is_unsure or self._expander.has_overflowed
        return "it names more paths than can be examined" if is_unsure else ""

    def visit(self, commands: list[Command], depth: int, inherited: Sequence[str] = ()) -> None:
        piped: Sequence[str] = inherited
        for command in commands:
            self._expander.variables["PWD"] = self._locator.folders
            piped = self._visit_command(command, depth, piped if command.before in PIPES else inherited)
            if command.after not in ("&&", *PIPES):
                self._locator.fall_back()

    def _visit_command(self, command: Command, depth: int, piped: Sequence[str]) -> Sequence[str]:
        """`piped` is the text known to reach its input. Returns the same for the next in the pipeline."""
        if command.is_recursive and (command.after in ("&", *PIPES) or command.before in PIPES):
            raise _DeniedError("it is a fork bomb")
        targets = [redirect.target for redirect in command.redirects]
        for word in (*command.assignments, *command.words, *targets):
            self._visit_substitutions(word, depth)
        arguments = self._expander.arguments(command.words)
        for assignment in command.assignments:
            for text in self._expander.texts(assignment):
                self._expander.assign(text)
        objections = [self._visit_redirect(redirect) for redirect in command.redirects]
        documents = [one.target for one in command.redirects if one.operator.startswith("<<")]
        piped = [text for document in documents for text in self._expander.texts(document)] or piped
        self.commands.append(" ".join([*map(spelling, command.assignments), *arguments]))
        call = unwrap(arguments)
        objection = self._visit_call(call, depth, piped)
        if call.wrappers or arguments[:1] != [call.program]:
            objection = f"{arguments[0]} is not known to only read" if arguments else "it runs no reader"
        if command.assignments or any(piece.kind != "text" for word in (*command.words, *targets) for piece in word):
            objections.append("it depends on a variable or a substitution")
        if objection := next(filter(None, [objection, *objections]), ""):
            self.reason = self.reason or objection
            if depth == 0:
                self.parts.append(_part(command, has_objections=any(objections)))
        self._follow_state(command, call)
        return _output(call, piped) if command.after in PIPES else ()

    def _visit_substitutions(self, word: Word, depth: int) -> None:
        for piece in word:
            if piece.commands:
                self._visit_nested(piece.commands, depth)
            if piece.operand:
                self._visit_substitutions(piece.operand, depth + 1)

    def _visit_nested(self, commands: list[Command], depth: int, piped: Sequence[str] = ()) -> None:
        if depth >= MAX_DEPTH:
            raise TooDeepError
        folders = self._locator.folders
        self.visit(commands, depth + 1, piped)
        self._locator.add_folders(folders)

    def _visit_redirect(self, redirect: Redirect) -> str:
        if redirect.operator.startswith("<<"):
            return "it has a here-document"
        objection = ""
        for target in self._locator.expand_globs(self._expander.arguments([redirect.target])):
            if target == "/dev/null" or (redirect.operator in (">&", "<&") and (target.isdecimal() or target == "-")):
                continue
            if is_reserved(target):
                raise _DeniedError(f"Windows reserves the name {target} for a device; in bash, use /dev/null")
            self.guard = self.guard or naming_guard([target], self._locator)
            places = [path for path, _ in self._locator.locate(target)] if UNKNOWN not in target else [target]
            self.redirects += [(">" in redirect.operator, path) for path in places]
            if ">" in redirect.operator:
                if is_device(target, self._locator):
                    raise _DeniedError(f"it overwrites the device {target}")
                self.guard = self.guard or change_guard([target], self._locator)
                objection = f"it writes to {target}"
            elif not self._locator.is_readable(target):
                objection = f"it reads {target}, which is not an ordinary file of the project"
        return objection

    def _visit_call(self, call: Invocation, depth: int, piped: Sequence[str]) -> str:
        """Returns why the program does more than read the project, if it does."""
        self.uses_git |= call.program == "git"
        self.programs.append(" ".join([call.program, *call.arguments]))
        for folder in call.folders:
            self._locator.enter(folder, is_certain=False, must_succeed=False)
        if "xargs" in call.wrappers:
            self._charge(piped)
            fed = [as_argument(word) for text in piped for word in text.split()]
            call.arguments += fed
            call.script_arguments += fed
            call.scripts = [script.replace("{}", fed[0] if fed else "{}", 4) for script in call.scripts]
        if denial := destruction_by(call, self._locator):
            raise _DeniedError(denial)
        words = self._locator.expand_globs(call.arguments)
        reading = reading_of(call.program, words)
        self.guard = self.guard or guard_of(call, reading, words, self._locator)
        self._visit_handed_code(call, depth, piped)
        if call.program == "cd" and len(words) == 1 and not words[0].startswith("-"):
            reading = Reading(words)
        return self._objection(call, reading)

    def _objection(self, call: Invocation, reading: Reading | None) -> str:
        locator = self._locator
        if reading is None:
            subcommand = call.arguments[:1] if call.program == "git" else []
            return f"{' '.join([call.program, *subcommand])} is not known to only read"
        if reading.objection:
            return reading.objection
        if call.program == "git" and locator.folders != [locator.project]:
            return "another folder's git settings can run programs"
        if call.program == "uniq" and any(word.is_glob for word in call.arguments):
            return "uniq writes to its second file"
        # Even echo lists a folder when it is given a glob.
        for path in (*reading.paths, *(word for word in call.arguments if word.is_glob)):
            if not locator.is_readable(path):
                return f"it reads {path}, which is not an ordinary file of the project"
        if reading.follows_links and not all(map(locator.has_only_readable_links, reading.paths)):
            return "it follows a link to a secret or out of the project"
        return "" if locator.has_seen_every_entry else "it covers more files than can be examined"

    def _visit_handed_code(self, call: Invocation, depth: int, piped: Sequence[str]) -> None:
        for index, value in enumerate(call.script_arguments[:10]):
            self._expander.remember(str(index), [value])
        if call.script_arguments:
            self._expander.remember("@", call.script_arguments[1:])
        for script in call.scripts:
            self._visit_script(script, depth, piped)
        if call.runs_input:
            # Its arguments may be what `<(echo ...)` yields.
            for script in (*piped, " ".join(call.arguments) if call.arguments else ""):
                self._visit_script(script, depth, (), only_denials=script not in piped)
        if call.program == "find":
            if depth >= MAX_DEPTH:
                raise TooDeepError
            for words in commands_run_by_find(call.arguments):
                self._visit_call(unwrap(words), depth + 1, ())

    def _visit_script(self, script: str, depth: int, piped: Sequence[str], *, only_denials: bool = False) -> None:
        self._charge([script])
        guard = self.guard
        self._visit_nested(scan(printable(script.replace(UNKNOWN, "${_}")), depth + 1).commands, depth, piped)
        if only_denials:
            self.guard = guard

    def _charge(self, texts: Sequence[str]) -> None:
        self._nested_length += sum(map(len, texts))
        if self._nested_length > _MAX_NESTED_LENGTH:
            raise TooDeepError

    def _follow_state(self, command: Command, call: Invocation) -> None:
        if call.program in _DECLARERS:
            for word in call.arguments:
                self._expander.assign(word)
        elif call.program == "for" and call.arguments:
            self._expander.remember(call.arguments[0], call.arguments[2:])
        elif call.program in ("cd", "pushd"):
            operands = self._locator.expand_globs([word for word in call.arguments if word[:1] != "-"])
            if not operands and "-" in call.arguments:
                self._locator.add_folders([self._locator.project])
                return
            must_succeed = command.after == "&&"
            always_runs = command.before in ("", ";", "\n") and command.after in ("", ";", "\n")
            is_certain = (always_runs and self.is_flat) or (must_succeed and command.before in _UNCONDITIONAL)
            is_certain &= len(operands) <= 1 and not call.wrappers and not command.redirects
            for target in operands[:8] or [self._locator.places.home.as_posix()]:
                self._locator.enter(target, is_certain=is_certain, must_succeed=must_succeed)


def _output(call: Invocation, piped: Sequence[str]) -> Sequence[str]:
    if call.program in ("echo", "printf"):
        return [printed_by(call.program, call.arguments)]
    return found_trees(call.arguments) if call.program == "find" else piped


def _part(command: Command, *, has_objections: bool) -> Part:
    has_file = any(one.operator == "<" and spelling(one.target) != "/dev/null" for one in command.redirects)
    is_plain = not has_objections and not has_file and all(map(is_literal, command.words))
    return Part(tuple(map(spelling, command.words or command.assignments)), is_plain)
