"""The Markdown files that users shape Omni with: agents, skills and commands."""
