"""Telling a request for a change from a question, by its English words alone."""

import re

_QUESTION = (
    r"(?i)\W*(?:(?:please|can you|could you) )*(?:what|which|who|why|how|is|are|was|does|did|should"
    r"|(?:when|where)(?='s|.*\?| (?:is|are|was|were|do|does|did|can|should|will|would)\b)"
    r"|do(?! (?:not|the same|it|that|this|so)\b)"
    r"|explain|describe|summari[sz]e|tell|show|list|review|find(?! and))\b(?![(`]|\.\w)"
)
_VERBS = (
    "fix|add|implement|create|write|make|rename|change|update|remove|delete|replace|refactor|rewrite|move|give|let"
    "|handle|support|set|bump|convert|correct|extend|finish|complete|use|return|raise|throw|export|register|simplify"
    "|document|sort|allow|ignore|skip|validate|drop|extract|increase|decrease|put|append|insert|keep|stop"
    "|do (?:the same|it|that|this|so)"
)
_ORDER = rf"(?im)(?:^|[.!?:;,] +|\b(?:please|can you|could you|now|also|then|and) )(?:{_VERBS})\b"
_VERB_AND_OBJECT = (
    r"(?i)\W*(?:(?:please|now|also|then|and) )*"
    r"(?!(?:thanks?|got|love|like|read|run|say|see|check|look|print|in|on|for)\b)"
    r"[a-z]+ (?:(?:the|an?|it|them|this|that|all|every|each)\b|`|\w+[_(.]\w)"
)
_COMPLAINT = (
    r"(?i)\b(?:fail\w*|bug\w*|broke\w*|crash\w*|wrong|incorrect\w*|throws|raises|hangs|should\w*|doesn't|does not"
    r"|must|loses|instead of|I(?:'d| would)? (?:want|need|like))\b"
)


def asks_for_change(request: str) -> bool:
    first, *rest = re.split(r"(?<=[.!?])\s+|\n", request.strip()[:4000], maxsplit=1)
    if re.match(_QUESTION, first):
        return bool(re.search(_ORDER, "".join(rest)) or re.search(r"(?i)\band fix\b", first))
    if re.search(_ORDER, request[:4000]) or re.search(_COMPLAINT, request[:4000]):
        return True
    # No list has every verb, but an order is a word and then its object: "Cache the result", "Now round it".
    return bool(re.match(_VERB_AND_OBJECT, first)) and not first.endswith("?")
