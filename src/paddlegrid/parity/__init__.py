"""What runs inside an environment. The only part that imports Paddle."""

# Paddle 2.6.2 crashes in zlib if it is imported first, and a model then compresses or unpacks data.
import zlib  # noqa: F401
