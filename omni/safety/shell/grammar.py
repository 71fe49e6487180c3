"""Tree-sitter's opinion of a line. Nothing is read-only or matched to an approval unless it agrees."""

from functools import cache

import tree_sitter_bash
from tree_sitter import Language, Parser

MAX_PARSED_LENGTH = 10_000  # its recovery from errors is quadratic
_KNOWN_NODES = frozenset(
    {"program", "list", "pipeline", "command", "command_name", "comment", "variable_assignment", "variable_name"}
    | {"word", "number", "string", "string_content", "raw_string", "concatenation", "brace_expression"}
    | {"simple_expansion", "expansion", "special_variable_name"}
    | {"redirected_statement", "file_redirect", "file_descriptor", "herestring_redirect"}
    | {"heredoc_redirect", "heredoc_start", "heredoc_body", "heredoc_content", "heredoc_end"}
)


@cache
def _language() -> Language:
    return Language(tree_sitter_bash.language())


def has_only_known_syntax(line: str) -> bool:
    if len(line) > MAX_PARSED_LENGTH:
        return False
    pending = [Parser(_language()).parse(line.encode()).root_node]
    while pending:
        node = pending.pop()
        if node.has_error or node.type not in _KNOWN_NODES:
            return False
        pending += node.named_children
    return True
