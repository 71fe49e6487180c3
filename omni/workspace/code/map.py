"""The definitions that matter to one request. Every file is searched as text, and only the likely ones are parsed."""

import heapq
import math
import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from omni.core.checks import is_test_file
from omni.workspace.code.outline import Definition, Outline
from omni.workspace.code.syntax import language_of
from omni.workspace.code.words import relevance, words
from omni.workspace.project import Workspace

MAX_SOURCE_BYTES = 400_000  # a larger file is generated, or data
MAX_PROJECT_BYTES = 300_000_000
LIKELY_FILES = 25
IMPORTED_FILES = 60
_GENERATED = re.compile(r"(?:[.-]lock(?:\.\w+)?|\.min\.\w+|\.(?:map|svg|snap|ipynb))$")
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from ([\w.]+) import (\([^)]{0,20000}+\)|.*)|import ([\w.]+))", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*+\(?\s*+['"](\.[^'"\n]*)['"]""")
_SCRIPT_ENDINGS = (
    "",
    *(f"{stem}.{end}" for stem in ("", "/index") for end in ("js", "ts", "tsx", "jsx", "mjs", "cjs")),
)


class ProjectMap:
    def __init__(self, workspace: Workspace, may_read: Callable[[str], bool]) -> None:
        self._workspace, self._may_read = workspace, may_read
        self.texts: dict[str, str] = {}
        self._outlines: dict[str, Outline] = {}
        room = MAX_PROJECT_BYTES
        for name in sorted(workspace.files(), key=lambda name: not language_of(name)):
            if room > 0 and (text := self._read(name)) is not None:
                self.texts[name] = text
                room -= len(text)

    def _read(self, name: str) -> str | None:
        is_wanted = self._may_read(name) and not _GENERATED.search(name)
        return self._workspace.own_text(name, MAX_SOURCE_BYTES) if is_wanted else None

    def leaves_out(self, name: str) -> bool:
        """The file exists, but is ignored, secret, generated, too large, binary or a link."""
        return name not in self.texts and os.path.lexists(self._workspace.root / name)

    def refresh(self, names: Iterable[str]) -> None:
        for name in names:
            self._outlines.pop(name, None)
            self.texts.pop(name, None)
            if (text := self._read(name)) is not None:
                self.texts[name] = text
                self.outline(name)

    def outline(self, name: str) -> Outline:
        """Also brings the file into `definitions`. A file that does not exist yet is empty."""
        if name not in self.texts:
            return Outline(name, "")
        if name not in self._outlines:
            self._outlines[name] = Outline(name, self.texts[name])
        return self._outlines[name]

    def current(self, key: tuple[str, str, str]) -> Definition | None:
        path, parent, name = key
        return self.outline(path).find(name, parent)

    @property
    def definitions(self) -> list[Definition]:
        """Of the files that have been brought in."""
        return [one for outline in self._outlines.values() for one in outline.definitions]

    def mentioning(self, name: str) -> list[str]:
        whole = re.compile(rf"(?<![\w$]){re.escape(name)}{'(?![a-zA-Z0-9_$])' * name[-1].isalnum()}")
        return [path for path, text in self.texts.items() if name in text and whole.search(text)]

    def defining(self, name: str) -> list[Definition]:
        """Every definition of a name outside the tests, in any file."""
        spelled = re.escape(name)
        likely = re.compile(
            rf"\b(?:def|class|function\*?|const|let|var|type|interface|enum) {spelled}\b"
            rf"|^[ \t]*(?:(?:async|static|get|public|private|protected) )*(?:[\w.]+\.)?{spelled} ?[:=(]",
            re.MULTILINE,
        )
        paths = [p for p, text in self.texts.items() if name in text and language_of(p) and not is_test_file(p)]
        paths = [path for path in paths if likely.search(self.texts[path])][:IMPORTED_FILES]
        return [one for path in paths for one in self.outline(path).definitions if one.name == name]

    def bring_in(self, query: str, paths: Iterable[str] = ()) -> None:
        """Parses the files that the query's rarer words are in, the given files, and what those import."""
        found = list(dict.fromkeys([*(path for path in paths if path in self.texts), *self._likely(query)]))
        limit = len(found) + IMPORTED_FILES
        for path in found:  # grows as it is walked
            self.outline(path)
            found += [one for one in self.imports(path) if one not in found][: limit - len(found)]

    def _likely(self, query: str) -> list[str]:
        if len(self.texts) <= LIKELY_FILES:
            return list(self.texts)
        terms = list(dict.fromkeys(words(query) + re.findall(r"\w+_\w+|[a-z]+[A-Z]\w+", query)))[:40]
        terms = [term.lower() for term in terms]
        held = {}
        for path, text in self.texts.items():
            lowered = f"{path} {text}".lower()
            held[path] = [term for term in terms if term in lowered]
        holders = Counter(term for found in held.values() for term in found)

        def score(path: str) -> float:
            rarity = sum(
                math.log(len(held) / holders[term]) * (2 if term in path.lower() else 1) for term in held[path]
            )
            # A long file holds many words by chance.
            return rarity * (1 if language_of(path) else 0.6) / math.log(2000 + len(self.texts[path]))

        return heapq.nlargest(LIKELY_FILES, held, key=score)

    def imports(self, path: str, statement: str = "") -> list[str]:
        """The project's files that one file imports, or that one statement in it would."""
        folder, text = posixpath.dirname(path), statement or self.texts.get(path, "")
        if language_of(path) != "python":
            stems = [re.sub(r"\.js$", "", posixpath.join(folder, name)) for name in _SCRIPT_IMPORT.findall(text)]
            options = [stem + ending for stem in stems for ending in _SCRIPT_ENDINGS] if language_of(path) else []
        else:
            options = []
            for origin, names, plain in _PYTHON_IMPORT.findall(text):
                module = (origin or plain).lstrip(".")
                dots = len(origin or plain) - len(module)
                for base in [posixpath.join(folder, *[".."] * (dots - 1))] if dots else ["", "src", folder]:
                    stem = posixpath.join(base, module.replace(".", "/")) or "."
                    options += [f"{stem}.py", f"{stem}/__init__.py"]
                    options += [f"{stem}/{name}.py" for name in re.findall(r"\w+", names)]
        return [one for one in dict.fromkeys(map(posixpath.normpath, options)) if one in self.texts]

    def rank(self, query: str, among: list[Definition]) -> dict[Definition, float]:
        """How well each definition's words fit the query, from 0 to 1. Its name and purpose count most."""
        documents = [_document(one) for one in among]
        return dict(zip(among, relevance(words(query), documents), strict=True))


def _document(one: Definition) -> Counter[str]:
    anywhere = set(words(f"{PurePosixPath(one.path).stem} {one.text}"))
    return Counter([*words(one.name) * 3, *words(one.purpose) * 2, *anywhere])
