"""The three kinds of line that a user can send."""

import re


def is_command(text: str) -> bool:
    """A path such as /etc/hosts, or several lines, is a prompt."""
    return bool(re.fullmatch(r"/[A-Za-z][\w:-]*([ \t].*)?", text.strip()))


def is_shell(text: str) -> bool:
    """A Markdown image, or "!!", is a prompt."""
    return bool(re.match(r"! *[^\s!\[]", text))


def is_prompt(text: str) -> bool:
    return not (is_command(text) or is_shell(text))


def ends_in_mention(typed: str) -> bool:
    return bool(re.search(r'(?<!\S)@(?:"[^"\n]*|[^\s"]*)\Z', typed[-310:]))
