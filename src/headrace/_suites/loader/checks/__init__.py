"""Whether a contender delivers the right pictures, and how close they are to torchvision's.

After the timing, each contender loads 12 pictures twice. The checks of `timm` and `dino` find a missing step,
but not a slightly weaker one.
"""
