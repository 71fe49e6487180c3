"""Parsers for what test runners print."""
