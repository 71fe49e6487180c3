"""Sorting a command's words into flags, values and operands, as getopt does."""

from collections.abc import Sequence

from msgspec import Struct


class Options(Struct):
    flags: list[tuple[str, str]] = []  # each with its value, if it has one
    operands: list[str] = []

    def has(self, *names: str) -> bool:
        return any(name in names for name, _ in self.flags)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.flags if name in names]


def flag_set(short: str = "", long: str = "") -> frozenset[str]:
    """From the letters of the short flags, and the long ones without their dashes."""
    return frozenset([*(f"-{letter}" for letter in short), *(f"--{name}" for name in long.split())])


def parse_options(words: Sequence[str], valued: frozenset[str], *, stop_at_operand: bool = False) -> Options:
    """`valued` are the flags that need a value. One whose value is optional must not be among them."""
    options = Options()
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            options.operands += remaining
        elif word.startswith("--"):
            name, equals, value = word.partition("=")
            options.flags.append((name, next(remaining, "") if name in valued and not equals else value))
        elif word.startswith("-") and word != "-":
            for index, letter in enumerate(word[1:], start=2):
                if f"-{letter}" in valued:
                    options.flags.append((f"-{letter}", word[index:] or next(remaining, "")))
                    break
                options.flags.append((f"-{letter}", ""))
        else:
            options.operands.append(word)
            if stop_at_operand:
                options.operands += remaining
    return options
