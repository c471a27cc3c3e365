"""Batches on a CUDA GPU. PyTorch and torchcodec are imported only by a loader that asks for one."""
