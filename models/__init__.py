"""Models in plain Paddle. Each has `build()` and `inputs()` for inference.

One that can be trained also has `Objective`, `batches()` and `optimizer()`.
"""
