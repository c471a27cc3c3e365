"""The convolution engine: arguments → algorithm and blocking → native kernels."""

from headrace._conv.layer import Conv2d, conv2d

__all__ = ["Conv2d", "conv2d"]
