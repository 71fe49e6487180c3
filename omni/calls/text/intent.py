"""Tells prose that announces a call from prose that shows one."""

import re

_INTENT = re.compile(
    r"\b(?:I|we)(?:['’]ll| will| shall| must| should| (?:\w+ )?(?:need|have|want|plan|intend) to| can now)\b"
    r"|\bI['’]d like to\b|\b(?:I am|I['’]m|we are|we['’]re) (?:now |about to|\w+ing\b)"
    r"|\blet(?: me(?! know)|['’]s| us)\b|\b(?:now|next|first|then),? (?:I|we)\b|\btime to\b|\bnext step\b"
    r"|(?:^|[.!:,] )(?:(?:now|next|first|then),? )?(?:going to|need to|(?:read|check|runn|search|look|open|list|writ"
    r"|edit|creat|updat|fix|call|fetch|find|apply|inspect|execut|us|sav|replac|add|start|grepp|scann)ing)\b",
    re.IGNORECASE | re.MULTILINE,
)
_EXAMPLE = re.compile(
    r"\bfor (?:example|instance|reference)\b|\b(?:an|one|this) example\b(?!\.\w)|\b(?:example|sample)s?(?: calls?)?:"
    r"|\be\.g\.|\bsuch as\W*$|\blooks? (?:something )?like\W*$|\blooks? like (?:this|the following)|\bwould\b(?! like)"
    r"|\byou(?: can| could| might| may| should|['’]d)\b|\b(?:show (?:you )?(?:how|what|the (?:format|syntax|shape))"
    r"|illustrat|demonstrat|explain|hypothetical)|\b(?:format|syntax|shape|schema) is\b"
    r"|\bcalls? (?:like this|as follows)"
    r"|(?:\bnot|n['’]t|\bnever|\bwithout) (?:\w+ ){0,2}(?:run|running|execut\w+|call|calling|send|sending)\b",
    re.IGNORECASE,
)
_SENTENCE_BREAK = re.compile(r"(?<!e\.g)[.!?]\s+|\n")


def announces(lead: str) -> bool:
    return bool(_INTENT.search(_last_paragraph(lead))) and not illustrates(lead)


def illustrates(lead: str) -> bool:
    paragraph = _last_paragraph(lead)
    # A block straight after one that was only shown is only shown too.
    return paragraph.endswith("```") or bool(_EXAMPLE.search(_SENTENCE_BREAK.split(paragraph)[-1]))


def _last_paragraph(lead: str) -> str:
    return lead.rpartition("\n\n")[2]
