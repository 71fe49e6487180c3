"""The tests in a Python, JavaScript, TypeScript, Go or Rust file, read in one pass that broken code cannot stop."""

import re
from dataclasses import dataclass, field
from posixpath import basename

from omni.core.checks import is_test_file
from omni.steering.checks.weakening.assertions import Assertion
from omni.steering.checks.weakening.tokens import closing_brackets, is_literal, language_of, tokenize

_COLLECTED = re.compile(r"test.*\.py|.*_test\.(?:py|go)|.*\.(?:rs|[cm]?[jt]sx?)")
_ASSERTS = re.compile(r"(?:_|debug_|prop_)?assert\w*|expect|raises|fail|require")
_GO_FAILS = frozenset({"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"})
_JS_TESTS = frozenset({"test", "it", "specify", "xit", "xtest", "fit"})
_JS_SUITES = frozenset({"describe", "suite", "context", "xdescribe", "fdescribe"})
_JS_SKIPS = frozenset({"skip", "todo", "skipIf", "runIf", "failing", "fails", "xit", "xtest", "xdescribe"})
_JS_FOCUS = frozenset({"only", "fit", "fdescribe"})
# Each is matched against a token with the two before it and the two after it.
_SKIPS = {
    "python": re.compile(
        r"(?:\S+ @|(?:mark|pytest|unittest|self) \.) (?:skip\w*|xfail|expectedFailure|importorskip|SkipTest) "
        r"|\S+ raise SkipTest |\S+ \S+ __test__ = False|(?:sys|os|pytest) \. _?exit \( [0)\"]"
    ),
    "javascript": re.compile(r"(?:t|this|ctx|context) \. (?:skip|todo) \(|process \. exit \( [0)]"),
    "go": re.compile(r"\w+ \. Skip(?:f|Now)? \(|os \. Exit \( 0"),
    "rust": re.compile(r"# \[ (?:ignore|should_panic) |: : exit \( 0"),
}
_SKIP_WORD = re.compile(r"[sS]kip|xfail|expectedF|importors|__test__|_?[eE]xit|todo|ignore|should_panic")
_GO_BUILD_TAG = re.compile(r"^//(?:go:build| \+build) ", re.M)
_CATCHES_ASSERTIONS = frozenset({"AssertionError", "Exception", "BaseException"})
_EMPTY_RESULTS = frozenset({";", "None", "True", "true", "null", "undefined", "Ok"})
_LOOKAHEAD = 200  # tokens in a header, such as a function's parameters


@dataclass(eq=False)
class Test:
    """One test. The one without a name stands for the rest of its file: helpers, tables and loose assertions."""

    path: str
    name: str = ""
    suite: str = ""
    tokens: list[str] = field(default_factory=list)
    assertions: list[Assertion] = field(default_factory=list)
    muted: int = 0
    """Assertions whose failure is caught, or that can never run."""
    skips: int = 0
    focuses: int = 0
    returns: int = 0
    early_returns: int = 0

    @property
    def label(self) -> str:
        return f"{self.name[:80]} in {self.path}" if self.name else self.path

    @property
    def literals(self) -> set[str]:
        """The values in it, which the names of imported modules are not."""
        tokens = ["", "", *self.tokens]
        return {
            token
            for second_last, last, token in zip(tokens, tokens[1:], self.tokens, strict=False)
            if is_literal(token) and last not in ("from", "import") and second_last not in ("require", "import")
        }


@dataclass
class _Scope:
    """The file, a suite or a test, while it is being read."""

    end: int
    test: Test
    suite: str
    parent: "_Scope | None" = None
    skips: int = 0


def read_tests(path: str, text: str | None) -> list[Test]:
    """The rest of the file, and then its tests. Nothing for a file that holds no test code."""
    language = language_of(path)
    if not text or not language or not (is_test_file(path) or language == "rust" or "node:test" in text):
        return []
    tokens = tokenize(text, language)
    if language == "rust" and not is_test_file(path):
        tokens = split_rust(tokens)[1]
    excluded = language == "go" and bool(_GO_BUILD_TAG.search(text))
    return _Reader(path, language, tokens).read(skips=int(excluded)) if tokens else []


def split_rust(tokens: list[str]) -> tuple[list[str], list[str]]:
    """A Rust file's code, and the items that are there only for testing."""
    closes = closing_brackets(tokens)
    code, tests, index = [], [], 0
    while index < len(tokens):
        end = index + 1
        if tokens[index] == "#" and "".join(tokens[index : index + 7]).startswith(("#[cfg(test)]", "#[test]")):
            header = tokens[index : index + _LOOKAHEAD]
            end = closes[index + header.index("{")] + 1 if "{" in header else end
            tests += tokens[index:end]
        else:
            code.append(tokens[index])
        index = end
    return code, tests


class _Reader:
    def __init__(self, path: str, language: str, tokens: list[str]) -> None:
        self._path, self._language, self._tokens = path, language, tokens
        self._closes = closing_brackets(tokens)
        self._collected = bool(_COLLECTED.fullmatch(basename(path)))
        self._rest = Test(path)
        self._scope = _Scope(len(tokens), self._rest, "")
        self._scopes = [self._scope]
        self._muted_until = self._nested_until = self._assertion_until = self._go_condition = self._own_body = -1
        self._name_at = -1
        self._decorated: tuple[int, int] | None = None
        """Where the decorators of the next definition start and end."""

    def read(self, skips: int) -> list[Test]:
        self._scope.skips = skips
        for index, token in enumerate(self._tokens):
            while index > self._scope.end and self._scope.parent:
                self._scope = self._scope.parent
            if self._is_decorator(index):
                continue
            if index > self._assertion_until:
                self._enter_definition(index)
                self._note_flow(index)
                self._note_assertion(index)
            self._scope.skips += self._is_skip(index)
            if index != self._name_at:
                self._scope.test.tokens.append(token)
        for scope in self._scopes:  # parents come first
            scope.skips += scope.parent.skips if scope.parent else 0
            if scope.test.name and scope.parent and scope.test is not scope.parent.test:
                scope.test.skips = scope.skips
        tests = list(dict.fromkeys(scope.test for scope in self._scopes))
        if self._language == "python":  # a second definition replaces the first
            return list({(test.suite, test.name): test for test in tests}.values())
        return tests

    def _at(self, index: int) -> str:
        return self._tokens[index] if 0 <= index < len(self._tokens) else ";"

    def _next(self, wanted: str, start: int, reach: int = _LOOKAHEAD) -> int | None:
        """The next such token in this statement, outside any brackets that open on the way."""
        index = start
        for _ in range(reach):
            if self._at(index) == wanted:
                return index
            if self._at(index) in (";", "}"):
                break
            index = self._closes.get(index, index) + 1
        return None

    def _is_decorator(self, index: int) -> bool:
        """Decorators and attributes are held back, to be given to what they decorate."""
        if self._decorated and index <= self._decorated[1]:
            return True
        end = None
        if self._language == "python" and self._tokens[index] == "@" and self._at(index - 1) in ";{}":
            end = self._next(";", index)
        elif self._language == "rust" and self._tokens[index] == "#" and self._at(index + 1) == "[":
            end = self._closes[index + 1]
        if end is not None:
            self._decorated = (self._decorated[0] if self._decorated else index, end)
        return end is not None

    def _is_skip(self, index: int) -> bool:
        if not _SKIP_WORD.match(self._tokens[index]):
            return False
        return bool(_SKIPS[self._language].match(" ".join(self._at(near)[:20] for near in range(index - 2, index + 3))))

    def _enter_definition(self, index: int) -> None:
        token = self._tokens[index]
        if self._language == "javascript":
            if token in _JS_TESTS or token in _JS_SUITES:
                self._enter_call(index)
            return
        if token in ("async", "pub"):
            return
        decorators = range(self._decorated[0], self._decorated[1] + 1) if self._decorated else range(0)
        self._decorated = None
        if token in ("def", "class", "func", "fn", "mod") and (body := self._next("{", index)):
            name = self._at(index + 1)
            if token in ("class", "mod"):
                self._open(index + 1, self._closes[body], is_test=False)
                self._scope.skips += token == "class" and body == index + 2 and not name.startswith("Test")
            elif self._is_test(name, decorators):
                self._open(index + 1, self._closes[body], is_test=True)
                self._own_body = body
            elif self._scope.test.name:
                self._nested_until = max(self._nested_until, self._closes[body])
        self._scope.skips += sum(map(self._is_skip, decorators))
        self._scope.test.tokens += self._tokens[decorators.start : decorators.stop]

    def _is_test(self, name: str, decorators: range) -> bool:
        if self._language == "rust":
            return any(self._tokens[at] in ("test", "rstest") and self._at(at - 1) != "(" for at in decorators)
        prefixes = "test" if self._language == "python" else ("Test", "Example", "Fuzz")
        return self._collected and not self._scope.test.name and name.startswith(prefixes)

    def _enter_call(self, index: int) -> None:
        """`it("name", ...)`, with any of `.skip`, `.each(table)` and `{ skip: true }`."""
        if self._at(index - 1) == "." and self._at(index - 2) != "t":
            return
        words, call = {self._tokens[index]}, index + 1
        while self._at(call) == "." and call < index + 8:
            words.add(self._at(call + 1))
            call += 2
        if self._at(call) == "(" and self._at(self._closes[call] + 1) == "(":
            call = self._closes[call] + 1
        elif self._at(call).startswith('"'):  # a table in a template
            call += 1
        if self._at(call) != "(" or not (self._at(call + 1).startswith('"') or self._at(call + 2) == ","):
            return
        if self._at(call + 3) == "{":
            options = range(call + 4, min(self._closes[call + 3], call + _LOOKAHEAD))
            words |= {self._at(at) for at in options if self._at(at + 1) == ":" and self._at(at + 2) != "false"}
        self._open(call + 1, self._closes[call], is_test=self._tokens[index] in _JS_TESTS)
        self._own_body = -1
        self._scope.skips += len(words & _JS_SKIPS)
        self._rest.focuses += len(words & _JS_FOCUS)

    def _open(self, name_at: int, end: int, *, is_test: bool) -> None:
        parent, name = self._scope, self._at(name_at).removeprefix('"') or "a test"
        test = Test(self._path, name, parent.suite) if is_test else parent.test
        self._scope = _Scope(end, test, name, parent)
        self._scopes.append(self._scope)
        self._name_at = name_at
        if is_test:
            self._nested_until = -1

    def _note_flow(self, index: int) -> None:
        token, following = self._tokens[index], self._at(index + 1)
        if token == "return" and following in _EMPTY_RESULTS and index > self._nested_until:
            reported = self._language == "go" and index == self._assertion_until + 1
            self._scope.test.returns += bool(self._scope.test.name) and not reported
        elif token in ("=>", "function") and self._language == "javascript":
            body = index + 1 if token == "=>" else self._next("{", index, reach=6)
            if self._own_body < 0:
                self._own_body = index
            elif body and self._at(body) == "{":
                self._nested_until = max(self._nested_until, self._closes[body])
        elif token in ("if", "try", "with") and (body := self._next("{", index)):
            self._go_condition = index
            if self._mutes(index, body):
                self._muted_until = max(self._muted_until, self._closes[body])

    def _mutes(self, index: int, body: int) -> bool:
        header = self._tokens[index + 1 : min(body, index + 20)]
        if self._tokens[index] == "if":
            return "".join(header).strip("()") in ("False", "false", "0")
        if self._tokens[index] == "with":
            return "suppress" in header and not _CATCHES_ASSERTIONS.isdisjoint(header)
        handler = self._closes[body] + 1
        while self._at(handler) in ("except", "catch") and (block := self._next("{", handler)):
            caught = self._tokens[handler + 1 : min(block, handler + 20)]
            if self._at(handler) == "catch" or not caught or not _CATCHES_ASSERTIONS.isdisjoint(caught):
                reaction = self._tokens[block : min(self._closes[block], block + _LOOKAHEAD)]
                return not any(word in ("raise", "throw", "done") or _ASSERTS.fullmatch(word) for word in reaction)
            handler = self._closes[block] + 1
        return False

    def _note_assertion(self, index: int) -> None:
        assertion = self._assertion_at(index)
        if assertion is None or not assertion.tokens:
            return
        test = self._scope.test
        test.early_returns = test.returns
        if index <= self._muted_until:
            test.muted += 1
        else:
            test.assertions.append(assertion)

    def _assertion_at(self, index: int) -> Assertion | None:
        token = self._tokens[index]
        if self._language == "python" and token == "assert":
            self._assertion_until = self._next(";", index, reach=len(self._tokens)) or len(self._tokens)
            return Assertion.of_condition(self._tokens[index + 1 : self._assertion_until])
        if self._language == "go" and token in _GO_FAILS and self._at(index - 2) in ("t", "tb", "b"):
            self._assertion_until = self._closes.get(index + 1, index)
            start, self._go_condition = self._go_condition, -1
            body = self._next("{", start) if start >= 0 else None
            guarded = body is not None and body < index < self._closes[body]
            condition = tuple(self._tokens[start + 1 : body]) if guarded else ("Fail",)
            return Assertion(condition, (condition,))
        if not _ASSERTS.fullmatch(token) or self._at(index - 1) in ("def", "function", "func", "fn"):
            return None
        if (token == "require" and self._language != "go") or (token == "expect" and self._language == "rust"):
            return None
        end = index + 1
        while (step := self._at(end)) in (".", "(") or (step == "!" and self._language == "rust"):
            end = self._closes[end] + 1 if step == "(" else end + 1 + (step == ".")
        self._assertion_until = end - 1
        tokens = self._tokens[index:end]
        return Assertion.of_call(tokens) if "(" in tokens else None
