"""Turns the examples in the installed wheel's docstrings into cases."""
