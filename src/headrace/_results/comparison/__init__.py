"""Two runs side by side: which cases match, what changed in each, and whether the gate trips."""
