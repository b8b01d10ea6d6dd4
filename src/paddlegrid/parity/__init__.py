"""What runs inside an environment. The only part that imports Paddle."""
