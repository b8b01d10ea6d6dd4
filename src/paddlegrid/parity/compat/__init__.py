"""Paddle's private names and the differences between its releases, by topic."""
