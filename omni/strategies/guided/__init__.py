"""The strategy for weak models: the harness finds the place and runs the tests, and the model only writes code."""
