"""The catalogue of causes: reads it, and finds the cause of a failure in it."""
