"""Steps as a Dataset's code calls them: on PIL images, tensors and whole samples.

On an image from `open_image`, native steps only note what is to be done. The result stands in for the PIL
image or tensor that they would give. It becomes that when code touches its pixels, or when `DataLoader` has
decoded it.
"""
