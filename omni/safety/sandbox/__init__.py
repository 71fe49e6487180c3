"""Confining commands with what the system offers. docs/security.md says what that does and does not protect."""
