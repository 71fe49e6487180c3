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
_COMPLAINT = (
    r"(?i)\b(?:fail\w*|bug\w*|broke\w*|crash\w*|wrong|incorrect\w*|throws|raises|hangs|should\w*|doesn't|does not"
    r"|instead of|I(?:'d| would)? (?:want|need|like))\b"
)


def asks_for_change(request: str) -> bool:
    first, *rest = re.split(r"(?<=[.!?])\s+|\n", request.strip()[:4000], maxsplit=1)
    if re.match(_QUESTION, first):
        return bool(re.search(_ORDER, "".join(rest)) or re.search(r"(?i)\band fix\b", first))
    return bool(re.search(_ORDER, request[:4000]) or re.search(_COMPLAINT, request[:4000]))
