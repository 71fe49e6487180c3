"""What an assertion claims, and whether it can fail at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from omni.steering.checks.weakening.tokens import is_literal, top_level

_EQUALITY = re.compile(r"={2,3}$|assert_eq$|to(?:Be|Equal|StrictEqual)$|(?!.*[nN]ot).*(?:[eE]quals?|eql)$")
_NEGATION = re.compile(r"!==?$|not$|not[A-Z]|assert(?:Not|IsNot|False|_ne$|_not)|Not[A-Z]|toBeFalsy|doesNot")
_BOUND = re.compile(r"[<>]=?$|.*(?:Greater|Less)")
_BOOLEANS = frozenset({"True", "False", "true", "false"})
_NULLS = frozenset({"None", "null", "undefined", "nil"})
_OPERATORS = frozenset({"not", "is", "in", "and", "or"})
_UNCONDITIONAL = frozenset({"fail", "Fail", "FailNow", "raises", "assertRaises", "assertions"})
_CATCH_ALL = re.compile(r"(?:^| )(?:or|\|\|) (?:True|true|1)(?: |$)|^(?:True|true) (?:or|\|\|) |^false && | && false$")


@dataclass(frozen=True)
class Assertion:
    """Its tokens, without brackets that only group. `operands` are the arguments, or the condition."""

    tokens: tuple[str, ...]
    operands: tuple[tuple[str, ...], ...]

    @classmethod
    def of_condition(cls, tokens: Sequence[str]) -> "Assertion":
        """Python's `assert`, without its message, or the `if` around a Go test's `t.Error`."""
        condition = _ungrouped(_split(tokens, ",")[0])
        return cls(condition, (condition,))

    @classmethod
    def of_call(cls, tokens: Sequence[str]) -> "Assertion":
        operands: list[tuple[str, ...]] = []
        for before, end in pairwise([-1, *top_level(tokens)]):
            if tokens[end] == ")":
                operands += filter(None, _split(tokens[before + 2 : end], ","))
        return cls(tuple(tokens), tuple(operand for operand in operands if operand != ("t",)))

    @cached_property
    def literals(self) -> tuple[str, ...]:
        return tuple(filter(is_literal, self.tokens))

    @cached_property
    def shape(self) -> tuple[str, ...]:
        """What stays when only the values change."""
        return tuple(token for token in self.tokens if not is_literal(token) and token != "-")

    @cached_property
    def values(self) -> set[str]:
        """The literals that stay when it is respelled in another style, or follows a rename."""
        return set(self.literals) - _BOOLEANS - _NULLS

    @cached_property
    def sense(self) -> tuple[int, bool]:
        """Its minus signs, and whether it is negated."""
        negations = sum(bool(_NEGATION.match(token)) or token in ("False", "false") for token in self.tokens)
        return self.tokens.count("-"), negations % 2 == 1

    @cached_property
    def is_exact(self) -> bool:
        """Whether it pins a value, and not just a truth, a type or a bound."""
        words = [token for token in self.tokens if token[0] != '"']
        if any(map(_BOUND.match, words[:3])) or any(_BOOLEANS.issuperset(operand) for operand in self.operands):
            return False
        return any(map(_EQUALITY.match, words)) and self.tokens[-1] not in _BOOLEANS | _NULLS

    @cached_property
    def is_vague(self) -> bool:
        """Whether nearly any value would satisfy it."""
        vague = ("assertIsNotNone", "assertIsInstance", "isinstance", "toBeDefined", "toBeTruthy", "NotNil", "typeof")
        if any(word in self.tokens for word in vague) or self.tokens[-3:] == ("is", "not", "None"):
            return True
        compares = any(token in ("==", "===", "!=", "!==", "is") for token in self.tokens)
        return not compares and not self.is_exact and (len(self.operands) == 1 or any(map(_BOUND.match, self.shape)))

    @cached_property
    def is_trivial(self) -> bool:
        if not self.operands or not _UNCONDITIONAL.isdisjoint(self.tokens[:3]):
            return False
        first, *others = self.operands
        if others and first == others[0]:
            return True
        sides = [side for operator in ("==", "===", "!=", "is") if len(side := _split(first, operator)) == 2]
        if any(left == right for left, right in sides) or _CATCH_ALL.search(" ".join(t[:5] for t in first)):
            return True
        if first in (("False",), ("false",)) and not others:  # marks a line that must not be reached
            return False
        names = (token for operand in self.operands for token in operand if token.isidentifier())
        return all(is_literal(name) or name in _OPERATORS for name in names) and not self._is_helper_call

    @property
    def _is_helper_call(self) -> bool:
        """`assert_parses("1 + 1", 2)` has only constants, yet it runs the code."""
        if self.operands == (self.tokens,) or self.tokens[0] in ("assert", "expect", "require"):
            return False
        return not re.match(r"assert(?:_eq|_ne|(?:Not)?Equals?|True|False|Is\w*|In)$", self.tokens[0])


def _split(tokens: Sequence[str], separator: str) -> list[tuple[str, ...]]:
    cuts = [-1, *(index for index in top_level(tokens) if tokens[index] == separator), len(tokens)]
    return [tuple(tokens[start + 1 : end]) for start, end in pairwise(cuts)]


def _ungrouped(tokens: tuple[str, ...]) -> tuple[str, ...]:
    grouped = tokens[:1] == ("(",) and next(top_level(tokens), 0) == len(tokens) - 1
    return tokens[1:-1] if grouped else tokens
