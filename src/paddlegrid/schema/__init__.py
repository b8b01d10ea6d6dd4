"""Modes, cases, results and events, as plain values. Imports neither Paddle nor pytest."""
