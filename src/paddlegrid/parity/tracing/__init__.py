"""Writes down what a test does in eager, as a trace that another release's is held against."""
