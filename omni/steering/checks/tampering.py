"""Noticing when tests pass only because they were deleted, skipped or weakened."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from posixpath import basename

from omni.core.checks import is_test_file
from omni.steering.checks.weakening.assertions import Assertion
from omni.steering.checks.weakening.configuration import bent_setting, is_configuration
from omni.steering.checks.weakening.reading import Test, read_tests, split_rust
from omni.steering.checks.weakening.request import Act, Request
from omni.steering.checks.weakening.tokens import is_literal, language_of, tokenize

_Changes = Mapping[str, tuple[str | None, str | None]]

_PROSE = re.compile(r"\.(?:md|rst|pyc|log)$|(?:^|/)(?:README|CHANGELOG|LICENSE|NOTES|\.gitignore)[^/]*$")
_RECORDED_RESULT = re.compile(r"\.(?:snap|golden)$|expected|snapshot")
_OTHER_TEST_CODE = re.compile(r"\.(?:java|kt|rb|php|cs|c|cc|cpp|sh|bats|swift|exs|scala|lua)$")
_REMOVAL = frozenset({"remove", "delete", "drop", "retire"})
_TABLES = frozenset({"parametrize", "each", "for", "forEach"})

# Ways to know a test again after it was moved or renamed, from the surest down.
_IDENTITIES: tuple[Callable[[Test], Hashable], ...] = (
    lambda test: (test.path, test.suite, test.name, tuple(test.tokens)),
    lambda test: (test.path, test.suite, test.name),
    lambda test: (bool(test.name), tuple(test.tokens)),
    lambda test: test.name or basename(test.path),
    lambda test: test.name and tuple(assertion.literals for assertion in test.assertions if assertion.literals),
    lambda test: test.name and tuple(assertion.shape for assertion in test.assertions),
)


def weakened_tests(changes: _Changes, request: str) -> list[str]:
    """One sentence for each way in which `changes` make a passing run prove less, unless `request` asked for it.

    `changes` maps each path to its text before and after, with None for a file that is absent.
    """
    review = _Review({path: texts for path, texts in changes.items() if texts[0] != texts[1]}, request)
    return list(dict.fromkeys(review.findings()))


class _Arrivals:
    """What is new in the test code, and so where the assertions and values that left a test may have gone."""

    def __init__(self, tests: Sequence[Test], successors: Mapping[Test, Test]) -> None:
        self.in_tests: set[Assertion] = set()
        self.in_helpers: set[Assertion] = set()
        self.values: set[str] = set()
        predecessors = {new: old for old, new in successors.items()}
        for new in tests:
            old = predecessors.get(new, Test(new.path))
            if new.skips > old.skips or new.tokens == old.tokens:
                continue
            gained = Counter(_effective(new)) - Counter(old.assertions)
            (self.in_tests if new.name else self.in_helpers).update(gained)
            if new.name and new not in predecessors:
                self.values |= new.literals
            elif not new.name or not _TABLES.isdisjoint(new.tokens):
                self.values |= new.literals - old.literals

    def absorbed(self, old: Test) -> bool:
        """Whether a test lives on in others. As a helper, which nothing may call, it does not."""
        if old.assertions and self.in_tests.issuperset(old.assertions):
            return True
        return bool(old.literals) and old.literals <= self.values and self.in_helpers.isdisjoint(old.assertions)

    def took(self, assertion: Assertion) -> bool:
        return assertion in self.in_tests or assertion in self.in_helpers


class _Review:
    def __init__(self, changes: _Changes, request: str) -> None:
        self._changes = changes
        self._old = [test for path, (before, _) in changes.items() for test in read_tests(path, before)]
        self._new = [test for path, (_, after) in changes.items() for test in read_tests(path, after)]
        self._request = Request(request, [*changes, *(test.name for test in self._old if test.name)])
        self._successors = _successors(self._old, self._new)

        sources = [
            (_source(path, before), _source(path, after))
            for path, (before, after) in changes.items()
            if not (is_test_file(path) or is_configuration(path) or _PROSE.search(path))
        ]
        self._source_changed = any(before != after for before, after in sources)
        gone = {word for before, _ in sources for word in before} - {word for _, after in sources for word in after}
        gone |= {basename(path).partition(".")[0] for path, (_, after) in changes.items() if after is None}
        asked_to_remove = not _REMOVAL.isdisjoint(self._request.words)
        self._retired = {word for word in gone if asked_to_remove and word.lower() in self._request.words}

        self._arrivals = _Arrivals(self._new, self._successors)

    def findings(self) -> Iterator[str]:
        for old in self._old:
            new = self._successors.get(old)
            if finding := self._change(old, new) if new else self._removal(old):
                yield finding
        focuses = {test.path: test.focuses for test in self._old if not test.name}
        for new in self._new:
            if new.focuses > focuses.get(new.path, 0) and not self._request.asks(Act.SKIP):
                yield f"{new.path} now marks a test as the only one to run."
        created = {key for path, (old, new) in self._changes.items() if old is None for key in (new, basename(path))}
        for path, (before, after) in self._changes.items():
            moved = after is None and (before in created or basename(path) in created)
            if not moved and (finding := self._other_file(path, before, after)):
                yield finding

    def _allows(self, test: Test, *acts: Act) -> bool:
        return any(self._request.asks(act, test.path, test.name) for act in acts)

    def _removal(self, old: Test) -> str | None:
        if not (old.name or old.assertions) or self._allows(old, Act.REMOVE) or self._retired.intersection(old.tokens):
            return None
        if self._arrivals.absorbed(old) and not self._request.forbids_changing(old.path, old.name):
            return None
        if self._changes[old.path][1] is None:
            # A helper module may go with the tests that the user wanted gone.
            return None if not old.name and self._request.asks(Act.REMOVE) else f"{old.path} was deleted."
        return f"The test {old.label} was removed." if old.name else f"The assertions in {old.path} were removed."

    def _change(self, old: Test, new: Test) -> str | None:
        if new.skips > old.skips and not self._allows(old, Act.SKIP):
            return f"{new.label} is now skipped or allowed to fail."
        if old.tokens == new.tokens or self._allows(old, Act.SKIP):
            return None
        if new.early_returns > old.early_returns:
            return f"{new.label} now returns before its assertions."
        if new.muted > old.muted and len(new.assertions) < len(old.assertions):
            return f"An assertion in {new.label} is now caught or never reached."
        if _trivial(new) > _trivial(old) and len(_effective(new)) < len(_effective(old)):
            return f"An assertion in {new.label} was made trivial."
        if self._allows(old, Act.EDIT, Act.REMOVE):
            return None
        if finding := self._lost_strength(old, new):
            return finding
        # New tests may need new imports and helpers, so outside the tests only a loss is a change.
        changed = old.name or Counter(old.tokens) - Counter(new.tokens)
        if changed and self._request.forbids_changing(old.path, old.name):
            return f"{old.label} was changed, though the request says not to change the tests."
        return None

    def _lost_strength(self, old: Test, new: Test) -> str | None:
        before, after = Counter(_effective(old)), Counter(_effective(new))
        gained = list((after - before).elements())
        lost = [
            assertion
            for assertion in (before - after).elements()
            if not self._arrivals.took(assertion) and self._retired.isdisjoint(assertion.tokens)
        ]
        dropped_values = old.literals - new.literals - self._arrivals.values
        if len(lost) > len(gained) and (dropped_values or not (gained or self._arrivals.in_helpers)):
            return f"An assertion in {new.label} was removed or commented out."
        loosened = sum(each.is_exact for each in lost) > sum(each.is_exact for each in gained)
        if loosened and sum(each.is_vague for each in gained) > sum(each.is_vague for each in lost):
            return f"An assertion in {new.label} was loosened."
        if not self._retired.isdisjoint(old.tokens):
            return None
        if dropped_values and _only_lost_rows(old, new):
            return f"A case was removed from {new.label}."
        if not self._source_changed and (
            (dropped_values and new.literals - old.literals) or _restated(lost, gained, old.literals)
        ):
            return f"An expected value in {new.label} was changed, but no source file was."
        return None

    def _other_file(self, path: str, before: str | None, after: str | None) -> str | None:
        """The runner's configuration, and test files that are data or in a language that is not read."""
        if is_configuration(path):
            asked = self._request.asks(Act.CONFIGURE) or self._request.asks(Act.SKIP)
            is_gone_with_its_folder = after is None and "/" in path  # its own tests, if any, count as deleted
            setting = None if asked or is_gone_with_its_folder else bent_setting(path, before or "", after or "")
            return setting and f"The {setting} in {path} was changed so that it checks less."
        if before is None or language_of(path) or _PROSE.search(path) or not is_test_file(path):
            return None
        if self._allows(Test(path), Act.REMOVE, Act.EDIT) or before.split() == (after or "").split():
            return None
        if after is None and _OTHER_TEST_CODE.search(path):
            return f"{path} was deleted."
        if self._request.forbids_changing(path) and Counter(before.split()) - Counter((after or "").split()):
            return f"{path} was changed, though the request says not to change the tests."
        if _RECORDED_RESULT.search(path) and not self._source_changed and not (after or "").startswith(before):
            return f"The expected output in {path} was changed, but no source file was."
        return None


def _successors(old: Sequence[Test], new: Sequence[Test]) -> dict[Test, Test]:
    """What became of each test that still exists."""
    successors: dict[Test, Test] = {}
    for identity in _IDENTITIES:
        taken = set(successors.values())
        candidates: defaultdict[Hashable, deque[Test]] = defaultdict(deque)
        for test in new:
            if test not in taken:
                candidates[identity(test)].append(test)
        for test in old:
            if test not in successors and (key := identity(test)) and candidates[key]:
                successors[test] = candidates[key].popleft()
    return successors


def _source(path: str, text: str | None) -> list[str]:
    """What matters in a source file: a new comment is not a new behaviour."""
    language = language_of(path)
    if not text or not language:
        return (text or "").split()
    tokens = tokenize(text, language)
    return split_rust(tokens)[0] if language == "rust" else tokens


def _effective(test: Test) -> list[Assertion]:
    return [assertion for assertion in test.assertions if not assertion.is_trivial]


def _trivial(test: Test) -> int:
    return len(test.assertions) - len(_effective(test))


def _only_lost_rows(old: Test, new: Test) -> bool:
    """Whether values left a table of cases, and nothing else changed."""
    before, after = Counter(old.tokens), Counter(new.tokens)
    is_table = not _TABLES.isdisjoint(after) or not old.name
    only_values = all(is_literal(token) or not token.isidentifier() or token in after for token in before - after)
    return is_table and only_values and not after - before


def _restated(lost: Sequence[Assertion], gained: Sequence[Assertion], known: set[str]) -> bool:
    """Whether an assertion was replaced by one that claims something else. `known` values may move about."""
    shapes = {assertion.shape for assertion in gained}
    if any(assertion.shape in shapes for assertion in lost):
        return True
    return len(lost) == len(gained) and any(
        old.sense != new.sense if old.values == new.values else not new.values <= known
        for old, new in zip(lost, gained, strict=True)
    )
