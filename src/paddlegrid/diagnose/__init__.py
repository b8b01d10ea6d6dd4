"""Says where a fault is, and what gets round it. It learns all that by running cases."""
