"""The MCP client. Only `link`, `stdio`, `remote` and `results` import the SDK, and they are loaded in a thread."""
