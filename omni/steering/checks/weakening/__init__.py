"""The parts of noticing weakened tests."""
