"""Workflows from PROTOCOL.md files: reading, checking and drawing them, and running each step as a child engine."""
