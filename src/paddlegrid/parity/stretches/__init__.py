"""Takes a model's forward pass apart into statements, and runs or writes out a stretch of them."""
