"""Hooks that keep a turn on course."""
