"""Where a fault is likely to be, from the request's words, the tracebacks and what the failing tests reach."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from omni.core.checks import Failure, is_test_file
from omni.strategies.guided.jobs import named_definitions, named_files
from omni.strategies.guided.task import Task
from omni.workspace.code.map import ProjectMap
from omni.workspace.code.outline import Definition
from omni.workspace.code.syntax import language_of
from omni.workspace.code.words import words

MAX_FAILURES = 8
Scores = dict[Definition, float]


def suspects(task: Task, failures: Sequence[Failure], project: ProjectMap) -> Scores:
    """The likeliest first. The best scores 1."""
    failures = failures[:MAX_FAILURES]
    files, _ = named_files(task, project)
    named = named_definitions(task, project)
    project.bring_in(task.text, [*files, *(frame.path for failure in failures for frame in failure.frames)])
    graph = _Graph(project.definitions)
    places = [one for one in project.definitions if _can_be_rewritten(one, project) and not is_test_file(one.path)]
    # A script that is the check is a test by another name, unless there is no other code.
    places = [one for one in places if one.path not in task.check_words or one.path in files] or places
    by_words = project.rank(task.text, places)
    # A request such as "the tests fail" says nothing of the place, whatever its few words happen to fit.
    trust = min(len(set(words(task.text))) / 8, 1) ** 2 if failures else 1
    by_tests = _by_tests(failures, graph, places, project)
    by_traceback = _by_traceback(failures, graph, project)
    called = graph.reach(named.values())
    scores = {
        one: 1.2 * trust * by_words[one]
        + by_tests.get(one, 0)
        + by_traceback.get(one, 0)
        + (1.5 * 0.4 ** called[one] if one in called else 0)
        + 0.5 * (one.path in files)
        for one in places
    }
    is_about_data = files and not task.is_bug and not any(map(language_of, files))  # though the tests reach it by code
    for one in scores:
        scores[one] *= _plausibility(one, files) * (0.3 if by_tests and one not in by_tests else 1)
        if files and (is_about_data or not by_tests) and one.path not in files and not all(map(is_test_file, files)):
            scores[one] *= 0.3 if task.is_bug else 0
    best = max(scores.values(), default=0) or 1
    return {one: score / best for one, score in sorted(scores.items(), key=lambda item: -item[1]) if score}


def _can_be_rewritten(one: Definition, project: ProjectMap) -> bool:
    if one.kind == "class":  # one that holds only fields is changed as a whole
        return all(member.kind != "function" for member in project.outline(one.path).members(one.name))
    is_field = one.parent and one.kind != "function"
    return one.kind != "import" and not is_field and one.name not in ("__all__", "module.exports")


def _plausibility(one: Definition, files: list[str]) -> float:
    if one.kind == "text":
        return 1 if one.path in files else 0.3 if one.path.endswith((".md", ".txt", ".rst")) else 0.7
    if one.kind != "function":
        return 0.6
    if one.name in ("__init__", "constructor"):
        return 0.7
    return 1


class _Graph:
    """Who uses whom, by name alone."""

    def __init__(self, definitions: list[Definition]) -> None:
        self._named: dict[str, list[Definition]] = defaultdict(list)
        for one in definitions:
            if one.kind in ("function", "variable") and not (one.parent and one.kind == "variable"):
                self._named[one.parent if one.name in ("__init__", "constructor") else one.name].append(one)

    def named(self, names: Iterable[str]) -> list[Definition]:
        return [one for name in sorted(names) for one in self._named.get(name, ())]

    def reach(self, start: Iterable[Definition]) -> dict[Definition, int]:
        """Each definition that they lead to, with how many calls away it is."""
        depths = dict.fromkeys(start, 0)
        queue = list(depths)
        for one in queue:  # grows as it is walked
            for used in self.named(one.uses):
                if used not in depths:
                    depths[used] = depths[one] + 1
                    queue.append(used)
        return depths


def _names(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_$][\w$]*", text))


def _by_tests(failures: Sequence[Failure], graph: _Graph, places: list[Definition], project: ProjectMap) -> Scores:
    """High for what the failing tests reach and the passing ones do not (the Ochiai measure), or what they speak of."""
    failing: dict[Definition, str] = {}
    last_lines = []
    for failure in failures:
        frame = next((frame for frame in failure.frames if is_test_file(frame.path)), None)
        if frame and (test := project.outline(frame.path).at(frame.line - 1)):
            failing[test] = "\n".join(test.lines(test.start, frame.line))  # nothing past the failure ran
            last_lines.append(test.lines(frame.line - 1, frame.line)[0])
    if not failing:
        return {}
    tests = [one for one in project.definitions if is_test_file(one.path) and _is_test(one) and one not in failing]
    reached = [graph.reach(graph.named(_names(text))) for text in failing.values()]
    passed = [graph.reach(graph.named(test.uses)) for test in tests]
    asserted = _names(" ".join(last_lines))
    spoken = project.rank(" ".join([*failing.values(), *(failure.message for failure in failures)]), places)
    scores: Scores = {}
    for one in places:
        if hits := sum(one in found for found in reached):
            ochiai = hits / math.sqrt(len(reached) * (hits + sum(one in found for found in passed)))
            scores[one] = ochiai * (0.9 if one.name in asserted else 0.8) + 0.5 * spoken[one]
    for one, score in sorted(scores.items(), key=lambda item: -item[1]):  # a fault in a helper shows in its caller
        for helper in graph.named(one.uses):
            if helper in scores:
                scores[helper] += max(score - scores[helper], 0) * 0.5
    return scores


def _is_test(one: Definition) -> bool:
    return one.name.lower().startswith("test") if one.kind == "function" else one.kind == "statement"


def _by_traceback(failures: Sequence[Failure], graph: _Graph, project: ProjectMap) -> Scores:
    scores: Scores = defaultdict(float)
    for failure in failures:
        frames = [frame for frame in failure.frames if not is_test_file(frame.path)]
        for depth, frame in enumerate(reversed(frames)):
            if not (one := project.outline(frame.path).at(frame.line - 1)):
                continue
            weight = 0.9 * 0.5**depth / len(failures)
            lines = one.lines(max(frame.line - 2, one.start), frame.line)
            # Code that raises on purpose is mostly right to. It was misled by what it had just asked, or was given.
            on_purpose = depth == 0 and re.search(r"\b(?:raise|throw)\b", lines[-1])
            scores[one] += weight * (0.4 if on_purpose else 1)
            for asked in graph.named(_names(lines[0])) if on_purpose else ():
                scores[asked] += weight * (asked is not one)
    return scores
