"""Spot comments that a model wrote in place of code it was meant to keep."""

import re

_LONGEST_LINE = 200
_OPENER = r"\{?/\*+|<!--|\{#|\(\*|\{-|<#|#+|//+|--+|;+|%+"
_UNMARKED = r"(?=[\[(<]?\.\.\. \(?\w+ [\w.]|\[\w+ [\w .]+\]$)"  # prose, unlike spread syntax or a list
_WHOLE_LINE = re.compile(rf"(?:{_OPENER}|\"\"\"|' |! |\* |::|rem\b|{_UNMARKED})(.*)")
_AFTER_CODE = re.compile(rf"[\s{{(\[>](?:{_OPENER})(.*?)(?:\*/|-->|$)")
_QUOTED = re.compile(r"""(["'`]).*?\1""")
# Every placeholder holds one of these, so most lines of a large file are dismissed at once.
_CUE = re.compile(r"\.\.\.|rest\b|remain|exist|chang|same|before|omit|here|brevity|as.is|touch|keep|intact|modified")

# The patterns below run on a comment's words, each followed by one space.
_LEAD = r"(?:(?:and|the|all|your|my|keep|leave|insert|todo) )*"
_EARLIER = r"(?:(?:rest|remainder) of|remaining|existing|previous|original|other|unchanged|same|old) "
_CODE = (
    r"(?:code|file|function|method|class(?:es)?|module|implementation|logic|body|content|component|import|script|"
    r"test|config|configuration|setting|style|rule|line|definition|handler|route|case|field|propert(?:y|ies)|"
    r"member|markup|html|css|template|page|query|section|block|loop|setup|stuff|program|document|helper)s? "
)
_KEPT = (
    r"(?:(?:is|are|remains?|stays?|left|kept|exactly) )*"
    r"(?:unchanged|unmodified|untouched|intact|omitted|(?:the )?same(?: as (?:before|above))?|as before|as is) "
    r"(?:here |below |above )?"
)
_HERE = r"(?:(?:goes|go|continues|remains|stays) )?here "
_FEW = r"(?:\w+ ){0,3}"
_PLAIN_PLACEHOLDER = re.compile(
    "|".join(
        (
            rf"{_LEAD}{_EARLIER}{_FEW}{_CODE}(?:{_KEPT}|{_HERE})",
            rf"{_LEAD}(?:rest|remainder) of {_FEW}{_CODE}",
            rf"{_LEAD}(?:rest|remainder|everything else) (?:{_KEPT}|{_HERE})",
            rf"{_LEAD}(?:existing|unchanged|remaining) code (?:below |above )?",
            rf"(?:keep|leave) {_LEAD}{_EARLIER}(?:code|implementation) ",
            rf"{_FEW}{_FEW}(?:omitted|truncated|removed|skipped) for brevity ",
        )
    )
)
_PLACEHOLDER_BESIDE_ELLIPSIS = re.compile(
    rf"{_LEAD}(?:{_EARLIER}|rest |more ){_FEW}(?:{_KEPT}|{_HERE})?|{_FEW}{_FEW}{_KEPT}|{_FEW}{_CODE}{_HERE}"
)
# These can be honest, so they count only when lines went missing.
_DOUBTFUL_PLACEHOLDER = re.compile(rf"(?:{_FEW}{_CODE})?{_KEPT}|no changes? (?:here |below |above )?")


def find_placeholder(before: str, after: str) -> str | None:
    """Return a line of `after` that stands in for real code and is not in `before`."""
    old_lines, new_lines = _filled_lines(before), _filled_lines(after)
    known = set(old_lines)
    shrank = len(new_lines) < len(old_lines)
    for line in new_lines:
        if line not in known and len(line) <= _LONGEST_LINE and _is_placeholder(line, shrank):
            return line
    return None


def _filled_lines(text: str) -> list[str]:
    return [stripped for line in text.split("\n") if (stripped := line.strip())]


def _is_placeholder(line: str, shrank: bool) -> bool:
    line = line.lower().replace("…", "...")
    if not _CUE.search(line):
        return False
    whole_line = _WHOLE_LINE.match(line)
    found = whole_line or _AFTER_CODE.search(_QUOTED.sub("", line))
    if not found:
        return False
    comment = found[1]
    words = "".join(f"{word} " for word in re.findall(r"\w+", comment))
    if not words:
        return shrank and "..." in comment
    return bool(
        _PLAIN_PLACEHOLDER.fullmatch(words)
        or ("..." in comment and _PLACEHOLDER_BESIDE_ELLIPSIS.fullmatch(words))
        or (shrank and whole_line and _DOUBTFUL_PLACEHOLDER.fullmatch(words))
    )
