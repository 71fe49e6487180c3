"""The record: a trace for each conversation, and an index that can be rebuilt from the traces."""
