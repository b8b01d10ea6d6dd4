"""Eager across releases: holds the traces that sessions have stored against each other."""
