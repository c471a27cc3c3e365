"""From what the user names to the files of each folder, archive and bucket."""
