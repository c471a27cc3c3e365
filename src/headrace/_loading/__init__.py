"""The loaders, in five stages: samples → order → fetch → pixels → batches."""
