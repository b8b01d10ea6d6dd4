"""`paddlegrid fuzz`, outside the environments. Start at `loop.py`."""
