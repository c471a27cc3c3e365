"""Variables that the trials of several suites need."""

# Freed memory stays in the heap. Page faults on a fresh output can otherwise triple a time.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}

# Without these, TensorFlow looks for a cloud's metadata server.
NO_CLOUD_LOOKUP = {"NO_GCE_CHECK": "true", "AWS_EC2_METADATA_DISABLED": "true"}
