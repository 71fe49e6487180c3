"""Calls and reasoning that a model wrote into its text. `formats` is the table, and `scanner` applies it."""
