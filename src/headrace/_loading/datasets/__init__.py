"""`DataLoader`: PyTorch's loader for people's own Datasets, with the pixels left to native threads.

PyTorch's workers run the Dataset's code, and send notes in place of images. The main process decodes them.
"""
