"""Where samples come from. `opening.py` picks the kind of source."""
