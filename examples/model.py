"""A small decoder. With oneDNN, Paddle 2.6.2 runs it correctly and 3.3.1 does not."""

from paddle import nn


class Decoder(nn.Layer):
    def __init__(self):
        super().__init__()
        self.up = nn.Conv2DTranspose(4, 4, 2, stride=2, groups=2, bias_attr=False)
        self.norm = nn.BatchNorm2D(4)

    def forward(self, x):
        return self.norm(self.up(x))
