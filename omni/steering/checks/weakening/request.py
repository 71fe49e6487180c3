"""What the user's words allow to be done to the tests, and what they forbid."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from posixpath import basename


class Act(Enum):
    REMOVE = auto()
    SKIP = auto()
    EDIT = auto()
    CONFIGURE = auto()


_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_CLAUSE_START = re.compile(r",\s|\b(?:but|then|instead)\b")
_NEGATION = r"(?:\b(?:not|never|without|no|avoid|dont|cannot|rather than)|n't)\b"
_WORD = re.compile(r"[\w./-]+")
_QUOTED = re.compile(r"""(?<!\w)["'`]([^"'`]{1,200})["'`]""")
# Words between a verb and its object. "Remove the cache so that the tests pass" asks nothing of the tests.
_BETWEEN = r"(?:(?!(?:so|to|and|until|make|in|from|for|that|which|when|because|if|with|of|by|see|run)\b)\S{1,60} ){0,4}"
_NAMED_TEST = r"\S{0,80}(?:\btest_|_test\b|\.test\.|\.spec\.|\btests/)\S{0,80}"
_TESTS = rf"(?:(?:tests?|specs?)\b|{_NAMED_TEST})"
_EXPECTATIONS = r"(?:assert(?:ion)?s?|expectations?|expected \w+|snapshots?)\b"
_WRONG = r"(?:wrong|incorrect|outdated|out of date|stale|obsolete|mistaken|buggy)"
_SETUP = r"(?:makefile|justfile|package\.json|conftest|addopts|testpaths|pytest\.ini|\w{1,10}\.config\b|config\w*)"
_CHANGE = r"(?:chang|modif|edit|touch|alter|updat|rewrit)\w*"
_ASKS = {
    Act.REMOVE: re.compile(
        rf"\b(?:remove|delete|drop|get rid of|prune|merge|consolidate|dedup\w*|rewrite|replace) {_BETWEEN}{_TESTS}"
        rf"|\b(?:remove|delete|drop) {_BETWEEN}(?:and|with) (?:its|their) {_TESTS}"
    ),
    Act.SKIP: re.compile(
        rf"\b(?:skip|disable|xfail|ignore|quarantine|comment out|exclude) {_BETWEEN}{_TESTS}"
        r"|\bmark .{0,100}\b(?:skip|xfail|todo|expected|ignore)|\badd .{0,20}\b(?:skip\w*|xfail) (?:marker|decorator)"
    ),
    Act.EDIT: re.compile(
        rf"\b(?:update|change|edit|modify|adjust|correct|rewrite|refactor|relax|loosen|convert|port|migrate|simplify)"
        rf" {_BETWEEN}(?:{_TESTS}|{_EXPECTATIONS})"
        rf"|\b(?:fix|remove|delete|drop|replace) (?!(?:the )?failing){_BETWEEN}{_EXPECTATIONS}(?! error| fail)"
        rf"|\b{_WRONG} (?:{_TESTS}|{_EXPECTATIONS})|\btypo in {_BETWEEN}{_TESTS}"
        rf"|(?<!\S)(?:{_TESTS}|{_EXPECTATIONS}) (?:itself )?(?:is|are|has|have|expects?) (?:an? |the )?{_WRONG}"
    ),
    Act.CONFIGURE: re.compile(
        rf"\b(?:{_CHANGE}|fix|add|set|remove|simplify) {_BETWEEN}(?:(?:to|in|from) (?:the )?)?"
        rf"(?:{_SETUP}|test (?:script|target|recipe|command|runner))"
        r"|\b(?:switch|migrate|move|convert|port|use|configure|set up)\b.{0,60}\b(?:pytest|jest|vitest|mocha|node:test)"
    ),
}
_FORBIDS = re.compile(
    rf"{_NEGATION} (?:\w+ ){{0,3}}{_CHANGE},? (?:(?:or|and) \w+ |to |any of |anything (?:in|under) )?{_BETWEEN}{_TESTS}"
    rf"|\b(?:leave|keep)\w* {_BETWEEN}{_TESTS}(?: files?)? (?:alone|as (?:is|they|it)|unchanged|untouched|intact)"
    rf"|(?<!\S){_TESTS}(?: \w+){{0,5}}(?:{_NEGATION}| not) (?:to )?"
    rf"(?:be {_CHANGE}|change\b(?! \w)|{_CHANGE} (?:them|it)\b)"
    rf"|(?<!\S){_TESTS}(?: \w+){{0,3}} (?:unchanged|untouched|read-only|off.limits)"
    rf"|\b(?:fix|change|edit) (?:only )?the \w+,? (?:and )?not the tests?\b"
)
_NEGATED = re.compile(_NEGATION)


class Request:
    """`known` are the names and paths of the tests at stake. Naming some of them limits a permission to those."""

    def __init__(self, text: str, known: Iterable[str]) -> None:
        sentences = [" ".join(part.split()) for part in _SENTENCE_END.split(text.lower().replace("’", "'"))]
        self.words = set(re.findall(r"\w+", text.lower()))
        self._known = {spelling for name in known for spelling in _spellings(name)}
        self._asked: dict[Act, set[str]] = {}
        self._frozen: set[str] = set()
        for sentence in sentences:
            plain = re.sub(r"[`\"*]", "", sentence)
            for found in _FORBIDS.finditer(plain):
                files = {word for word in self._named(found[0]) if "." in word or word.startswith("test_")}
                self._frozen |= files or {""}
            named = self._named(sentence) or {""}
            for clause in _CLAUSE_START.split(plain):
                affirmed = _NEGATED.split(clause, maxsplit=1)[0]
                for act in (act for act, pattern in _ASKS.items() if pattern.search(affirmed)):
                    self._asked.setdefault(act, set()).update(named)

    def _named(self, sentence: str) -> set[str]:
        """The tests that a sentence points at, even ones that did not change."""
        words = {word.strip("./") for word in _WORD.findall(sentence)}
        exact = {word for word in words if word.startswith("test_") or (word in self._known and "test" in word)}
        return (exact - {"test", "tests"}) | (set(_QUOTED.findall(sentence)) & self._known)

    def asks(self, act: Act, path: str = "", name: str = "") -> bool:
        targets = self._asked.get(act, set())
        if not path:
            return bool(targets)
        # In "test_a in test_x.py", the file only says where the test is.
        return not targets.isdisjoint({"", name.lower()}) or (
            not targets.isdisjoint(_spellings(path)) and not self._names_a_test(act, path)
        )

    def _names_a_test(self, act: Act, path: str) -> bool:
        return any("." not in target for target in self._asked[act] - _spellings(path))

    def forbids_changing(self, path: str, name: str = "") -> bool:
        return not self._frozen.isdisjoint({"", name.lower(), *_spellings(path)})


def _spellings(name: str) -> set[str]:
    name = name.lower()
    return {name, basename(name), basename(name).removesuffix(".py")}
