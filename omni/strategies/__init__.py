"""The drivers: how a conversation is put to a model, and how its reply becomes calls."""
