"""The types that every layer shares: messages, events, commands, tools, providers and errors."""
