"""Stage 3: each drawn sample's bytes, ahead of time."""
