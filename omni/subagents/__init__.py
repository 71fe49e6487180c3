"""Child engines, each run from an AGENT.md."""
