"""From `--data` and `--samples` to the one folder that every contender reads."""

WHAT_TO_GIVE = "give a folder, tar or zip of images, a CSV or Parquet table of them, a pattern or a URL"
