"""Whether a contender delivers the right pictures, and how close they are to torchvision's."""
