"""A compatibility suite for PaddlePaddle."""
