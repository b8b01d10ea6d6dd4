"""Varies the call in the example of an API: its attributes, and the sizes of its operands."""
