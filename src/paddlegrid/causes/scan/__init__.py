"""Finds the lines of a project that an upgrade touches, without running any of them."""
