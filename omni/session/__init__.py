"""A running conversation, put together from the settings. Surfaces send it commands and show its events.

Nothing is imported here, so that the full screen can read the settings and draw before the engine is loaded.
"""
