"""Measuring models on tasks, and tuning a policy on that evidence."""
