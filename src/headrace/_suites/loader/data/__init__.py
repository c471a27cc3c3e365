"""From `--data` and `--samples` to the one folder that every contender reads."""
