"""Judging a shell command by its parsed words. Nothing here runs anything."""
