"""From `--data` and `--samples` to the one folder that every contender reads."""

WHAT_TO_GIVE = "give a folder of images, flat or by class, a tar or Parquet file of them, or a URL"
