"""The dashboard: a server that runs benchmarks one at a time, and the page that drives it."""
