"""Stage 1: what a source holds."""
