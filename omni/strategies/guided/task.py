"""Reading a request: the files and names in it, and what kind of work it asks for."""

import re

from msgspec import Struct

from omni.core.intent import asks_for_change
from omni.core.text import clip
from omni.workspace.code.syntax import language_of

MAX_READ_CHARACTERS = 6000
MAX_SHOWN_CHARACTERS = 12_000  # of a request, which may have a whole log piped into it
_NAME = r"(?:[^\W\d]|\$)[\w$]*"
_PATH = re.compile(
    r"(?<![\w/.:<@-])@?(?:\./)?((?:[\w.@-]+/)*(?:[\w@-][\w.@-]*\.[A-Za-z]\w{0,6}|Makefile|Dockerfile"
    r"|\.(?:\w+ignore|env|editorconfig|gitattributes)))\b(?![(/])"
)
# What comes before a document or a data file that the code is to follow or to use, and that is not itself to change.
_CONSULTS = re.compile(
    r"(?i)\b(?:(?:described|documented|specified|explained) in|according to|see|per|follow(?:s|ing)?"
    r"|(?:read|load|parse|open)s?(?: [\w ]{1,30} from)?|(?:saves|writes|logs) [\w ]{1,30} to) (?:the )?(?:file )?`?$"
)
_ASKS = (
    r"(?i)\W*(?:please )?(?:what|which|who|why|how|explain|describe|summari[sz]e|tell|show|list|review)\b|.*[?？]\s*$"
)
_KEEP_TESTS = r"(?i)\b(?:do not|don't|never|without) (?:chang|edit|modify|touch)\w* (?:the |any )?tests?\b"
_KINDS = "function|method|class|helper|field|attribute|property|variable|constant"
_NEW_NAME = rf"(?:to|as|into) (?:the )?[`'\"]?(?:{_NAME}\.)*(?P<new>{_NAME})(?![\w$]|[./]\w)(?:\(\))?[`'\"]?"
_RENAME = re.compile(rf"(?i)(?<!not )(?<!n't )(?<!never )\brename (?P<old>[^\n]{{1,200}}?) {_NEW_NAME}")
_NEXT_RENAME = re.compile(rf"(?:,? and|,) (?P<old>`?{_NAME}`?) {_NEW_NAME}")
_MOVES_A_FILE = re.compile(
    r"(?i)\W*(?:please )?(?:rename|move|delete|remove) (?:the )?(?:file |module )?`?([\w./-]+\w)"
)
_CREATES = r"(?i)\b(?:add|create|write|implement|define|introduce|new|need|want|like|give|make)\b"
_REPORTS_A_BUG = (
    r"(?i)\b(?:fix|bugs?|buggy|wrong|broken|crash\w*|incorrect\w*|fail(?:s|ing|ed)?|throws|hangs|instead of|but it)\b"
)
_REMOVES = r"(?i)\b(?:remove|delete|drop|rename|replace|rewrite|shorten|simplify|refactor|translate)\b"
_REDOCUMENTS = (
    r"(?i)\b(?:add|write|update|change|fix|correct|improve|rewrite|shorten|translate) (?:an?|the|its) (?:\w+ )?"
    r"(?:docstring|jsdoc|doc comment)\b"
)


class Mention(Struct, frozen=True):
    """A name in the request."""

    name: str
    owner: str  # what came before its dot, or before "'s"
    is_callable: bool  # written as a call, or said to be a function, a method or a class
    is_reference: bool  # something to use or to imitate, not to change
    parameters: tuple[str, ...] = ()


class Task:
    def __init__(self, request: str, check: str | None) -> None:
        request = clip(request, MAX_SHOWN_CHARACTERS)
        self.keeps_tests = bool(re.search(_KEEP_TESTS, request))
        self.text = _without_test_talk(request, check) or request.strip()
        self.check_words = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", check or "")}
        self.is_change = asks_for_change(request)
        self.is_question = bool(re.match(_ASKS, self.text.partition("\n")[0])) or self.text.endswith(("?", "？"))
        head = self.text[:MAX_READ_CHARACTERS]
        self.paths = _paths(head)
        self.mentions = _mentions(head)
        self.flags = list(dict.fromkeys(re.findall(r"(?<![\w-])--[a-z][\w-]+", head)))
        self.creates = bool(re.search(_CREATES, head))
        opens_with_creating = re.match(rf"(?i)\W*(?:(?:please|can you|could you|now|also) )*{_CREATES[4:]}", head)
        self.is_bug = bool(re.search(_REPORTS_A_BUG, head)) and not opens_with_creating
        self.removes = bool(re.search(_REMOVES, head))
        self.redocuments = bool(re.search(_REDOCUMENTS, head))
        self.exports = bool(re.search(r"(?i)\b(?:importable|(?:re-?)?export\w*|expos\w+)\b", head))
        self.registers = _sentence_with(r"(?i)\b(?:register\w*|wire|hook|plug|add it (?:to|as)|use it|call it)\b", head)
        self.is_about_tests = bool(re.search(r"(?i)\b(?:add|write|create)\b[^.\n]{0,20}\btests?\b", head))
        is_about_text = self.paths and not any(map(language_of, self.paths))
        self.renames = [] if is_about_text else _renames(head)
        moved = _MOVES_A_FILE.match(head)
        self.moved_file = moved[1] if moved and moved[1] in self.paths else ""  # or deleted


def _paths(text: str) -> list[str]:
    found = []
    for match in _PATH.finditer(text):
        is_consulted = _CONSULTS.search(text[max(match.start() - 60, 0) : match.start()])
        if language_of(match[1]) or not is_consulted:
            found.append(match[1])
    return list(dict.fromkeys(found))


def _renames(text: str) -> list[tuple[str, str]]:
    matches = []
    for match in _RENAME.finditer(text):
        matches.append(match)
        while following := _NEXT_RENAME.match(text, matches[-1].end()):
            matches.append(following)
    return [pair for pair in map(_renaming, matches) if pair and pair[0] != pair[1]]


def _without_test_talk(request: str, check: str | None) -> str:
    """The harness sees to the tests. Told of them, a small model starts to write some."""
    text = re.sub(rf"{_KEEP_TESTS}(?:[.!]|$)", "", request)
    if check:
        text = re.sub(rf"(?:,? (?:so that|until) )?`{re.escape(check)}` (?:must pass|should pass|passes)", "", text)
    return re.sub(r"\. +\.", ".", text).strip()


def _sentence_with(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return re.split(r"[.!?](?:\s|$)", text[found.start() :])[0] if found else ""


def _renaming(match: re.Match[str]) -> tuple[str, str] | None:
    subject = re.split(r" (?:in|on|from) ", match["old"])[0]
    quoted = re.findall(rf"[`'\"](?:{_NAME}\.)*({_NAME})(?:\(\))?[`'\"]", subject)
    bare = re.findall(_NAME, subject.partition(" of ")[0])
    names = quoted[-1:] if " of " not in match["old"] else quoted[:1]
    names = names or [name for name in bare if not re.fullmatch(f"the|{_KINDS}", name)][-1:]
    is_file = re.search(r"\b(?:file|module|folder|directory|argument|parameter)\b|/", subject)
    return (names[0], match["new"]) if names and not is_file else None


def _mentions(text: str) -> list[Mention]:
    found: dict[str, Mention] = {}
    spans = rf"`(?:\{{ ?)?(?P<quoted>(?:{_NAME}\.)*{_NAME})(?: ?\}})?(?P<call>\([^`]*)?`|`[^`]*`|\"[^\"\n]*\""
    bare = rf"(?<![\w$/.'-])(?P<bare>(?:{_NAME}\.)*{_NAME})(?P<bare_call>\([^()\n]*\))?"
    for match in re.finditer(f"{spans}|{bare}", text):
        if not (dotted := match["quoted"] or match["bare"]):
            continue
        before, after = text[max(match.start() - 40, 0) : match.start()], text[match.end() : match.end() + 30]
        call = match["call"] or match["bare_call"] or ""
        *owners, name = dotted.split(".")
        is_callable = bool(
            call
            or re.search(r"\b(?:function|method|class|helper)(?: called| named)? $", before)
            or re.match(r",? (?:an? )?(?:function|method|class|helper)\b(?! argument)", after)
        )
        looks_like_code = match["quoted"] or call or owners or re.search(r"_|[a-z][A-Z]", name)
        is_object = re.search(r"(?i)\b(?:implement|fix|rewrite|complete|finish|refactor|in|function|method) $", before)
        is_argument = re.match(r" (?:arg|param|option|flag|keyword)", after) or re.search(
            r"(?:argument|parameter) $", before
        )
        if (looks_like_code or is_object or is_callable) and not is_argument:
            possessor = re.search(r"\b([A-Z]\w+)`?(?:'s| method) $", before)
            mention = Mention(
                name=name,
                owner=owners[-1] if owners else possessor[1] if possessor else "",
                is_callable=is_callable and bool(looks_like_code),
                is_reference=bool(
                    re.search(r"\b(?:us(?:e|es|ing)|calls?|calling|like|than|via|next to|beside) $", before)
                ),
                parameters=tuple(re.findall(rf"[(,] *({_NAME})", call)),
            )
            if name not in found or (mention.is_callable and not found[name].is_callable and not found[name].owner):
                found[name] = mention
    return list(found.values())
