"""Streaming a reply to an editor, which can add to a message but never take anything back.

The deltas may hold calls or reasoning written as text, and only the whole reply says which parts were prose.
"""

import re

_LABEL_START, _LABEL_END = r"^[ \t]{0,3}(?:\*\*)?", r"(?: \d{1,3})?(?:\*\*:|:\*\*|:)[ \t]*"
_FENCE = r"(?:```|~~~)[\w`~]{0,20}\s{0,9}"
_LABEL = re.compile(rf"{_LABEL_START}(?:Thought|Final [Aa]nswer){_LABEL_END}", re.MULTILINE)
# Guesses at where markup begins. One too many only delays the rest of the reply until it is whole.
_MARKUP = re.compile(
    rf"""(?:{_FENCE})?(?:
        </?[\w:]{{0,20}}(?:think|tool|function|invoke|arg_key) | <[|｜] | ◁ | \[(?:TOOL_|THINK)
        | (?:\[\s*)?\{{\s*["'] | (?:^|\[)[\w.]{{1,64}}\(\s*\w+= | ^(?:call:|functools\[|[\w.-]{{1,64}}\[ARGS)
    ) | {_LABEL_START}Action[ \d*]{{0,6}}:""",
    re.MULTILINE | re.VERBOSE | re.ASCII,
)
# The end of the text so far, where the next delta may complete markup or a label.
_UNDECIDED = re.compile(
    rf"""(?:{_FENCE})?(?:
        </?[\w:]{{0,30}} | (?:\[\s*)?\{{\s* | [`~]{{1,2}}
        | (?:^[ \t*]{{0,5}}|\[\s*)[\w.-]{{0,64}}(?:[ ][Aa\d]\w{{0,5}}|[ ])?[*:]{{0,3}}[ ]?(?:[(\[]\s*\w*)?
    )?\Z""",
    re.MULTILINE | re.VERBOSE | re.ASCII,
)
UNDECIDED_CHARACTERS = 200


class Stream:
    """Each method returns the text to add to the message."""

    def __init__(self) -> None:
        self._shown = ""

    def add(self, delta: str) -> str:
        text = delta if self._shown else delta.lstrip()
        self._shown += text
        return text

    def finish(self, whole: str) -> str:
        whole, shown = whole.strip(), self._shown
        if whole.startswith(shown):
            return whole[len(shown) :]
        # Markup got through, so the two have parted. Lines that the user has read are not said again.
        lines, position = whole.split("\n"), 0
        while lines and (found := shown.find(lines[0].strip(), position)) >= 0:
            position = found + len(lines.pop(0).strip())
        return "\n\n" * bool(lines) + "\n".join(lines)


class ProseStream(Stream):
    """Holds back all that follows the first sign of markup."""

    def __init__(self) -> None:
        super().__init__()
        self._written, self._passed, self._is_held = "", 0, False

    def add(self, delta: str) -> str:
        if self._is_held:
            return ""
        self._written += delta
        markup = _MARKUP.search(self._written, self._passed)
        self._is_held = bool(markup)
        stop = markup or _UNDECIDED.search(self._written, max(self._passed, len(self._written) - UNDECIDED_CHARACTERS))
        return self._pass(stop.start() if stop else len(self._written))

    def cut_short(self) -> str:
        """For a reply that will never be whole."""
        return "" if self._is_held else self._pass(len(self._written))

    def _pass(self, end: int) -> str:
        text = ""
        for label in _LABEL.finditer(self._written, self._passed, end):
            text, self._passed = text + self._written[self._passed : label.start()], label.end()
        rest = self._written[self._passed : end].rstrip()  # the space before a call is not part of the reply
        self._passed += len(rest)
        return super().add(text + rest)
