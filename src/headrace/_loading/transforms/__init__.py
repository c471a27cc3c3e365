"""The transforms. Each checks its arguments and describes itself to the native engine."""
