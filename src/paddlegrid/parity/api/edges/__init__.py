"""Tries the API at its edges, with the same operands on every release. Each row leaves a trace."""
