"""Settings, paths and the texts that ship with Omni."""
