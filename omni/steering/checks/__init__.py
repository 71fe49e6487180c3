"""Finding the tests of a project, reading their failures, and noticing when they were weakened."""
