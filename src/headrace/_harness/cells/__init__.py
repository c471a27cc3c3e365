"""Benchmarks that are defined in a notebook's cells or at a prompt."""
