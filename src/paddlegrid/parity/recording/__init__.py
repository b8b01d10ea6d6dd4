"""Writes down, after a failure, what a script needs to repeat it."""
